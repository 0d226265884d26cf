# These only add to HNC's schemas. As in HNC there is no status subresource: one write covers
# finalizers, spec and status, a backup restores with its status, and HNC can still run on them.

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hierarchyconfigurations.hnc.x-k8s.io
  spec:
    group: hnc.x-k8s.io
    scope: Namespaced
    names:
      kind: HierarchyConfiguration
      listKind: HierarchyConfigurationList
      plural: hierarchyconfigurations
      singular: hierarchyconfiguration
    versions:
      - name: v1alpha2
        served: true
        storage: true
        additionalPrinterColumns:
          - {name: Parent, type: string, jsonPath: .spec.parent}
          - {name: Problem, type: string, jsonPath: ".status.conditions[0].reason"}
          - &age {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        schema:
          openAPIV3Schema:
            description: >-
              A HierarchyConfiguration records its namespace's place in a tree, and is always named hierarchy. A
              namespace that has no parent is a root.
            type: object
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              metadata:
                type: object
                properties:
                  name: {type: string, enum: [hierarchy]}
              spec:
                description: The namespace's parent, and the settings that apply to its subtree.
                type: object
                properties:
                  parent:
                    description: >-
                      The name of the parent namespace, or empty for a root. For a subnamespace, Coppice sets it from
                      the annotation hnc.x-k8s.io/subnamespace-of.
                    type: string
                  allowCascadingDeletion:
                    description: >-
                      If true, this namespace and its descendants can be deleted while they have subnamespaces, which
                      are then deleted too. A cascade never deletes a full namespace.
                    type: boolean
                  labels:
                    description: >-
                      Labels that Coppice sets on this namespace and its descendants. Each key must match the
                      controller's --managed-namespace-label flag; for a subnamespace, set them on its anchor instead.
                    type: array
                    items: &entry
                      type: object
                      required: [key, value]
                      properties:
                        key: {type: string, description: The key of the label or annotation.}
                        value:
                          description: >-
                            The value to set. If several namespaces on the path from the root set the key, the highest
                            wins.
                          type: string
                  annotations:
                    description: >-
                      Annotations that Coppice sets on this namespace and its descendants. Each key must match the
                      controller's --managed-namespace-annotation flag; for a subnamespace, set them on its anchor
                      instead.
                    type: array
                    items: *entry
              status:
                description: The namespace's children and problems, as Coppice last observed them.
                type: object
                properties:
                  children:
                    description: The names of the namespace's direct children, sorted.
                    type: array
                    items: {type: string}
                  conditions:
                    description: >-
                      The namespace's current problems, of the types ActivitiesHalted, PendingDeletion,
                      BadConfiguration, PropagationFailed, NameCollision and SourceFrozen. The list is empty when
                      nothing is wrong.
                    type: array
                    items: &condition
                      type: object
                      required: [type, status, reason, message, lastTransitionTime]
                      properties:
                        type:
                          description: The type of the condition, in CamelCase.
                          type: string
                          maxLength: 316
                          pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$'
                        status:
                          description: Whether the condition holds.
                          type: string
                          enum: ["True", "False", Unknown]
                        reason:
                          description: A CamelCase identifier for the cause, for programs to match on.
                          type: string
                          minLength: 1
                          maxLength: 1024
                          pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$'
                        message:
                          description: An explanation for people. For a problem, it names the cause and the fix.
                          type: string
                          maxLength: 32768
                        lastTransitionTime:
                          description: When the condition's status or reason last changed.
                          type: string
                          format: date-time
                        observedGeneration:
                          description: >-
                            The metadata.generation that the condition was computed from. Coppice sets it only on
                            SubnamespaceAnchors.
                          type: integer
                          format: int64
                          minimum: 0

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: subnamespaceanchors.hnc.x-k8s.io
  spec:
    group: hnc.x-k8s.io
    scope: Namespaced
    names:
      kind: SubnamespaceAnchor
      listKind: SubnamespaceAnchorList
      plural: subnamespaceanchors
      singular: subnamespaceanchor
      shortNames: [subns]
    versions:
      - name: v1alpha2
        served: true
        storage: true
        additionalPrinterColumns:
          - {name: Status, type: string, jsonPath: .status.status}
          - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
          - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
          - *age
        schema:
          openAPIV3Schema:
            description: >-
              A SubnamespaceAnchor asks Coppice to create a child of its namespace, with the anchor's name. Deleting the
              anchor deletes that child namespace.
            type: object
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              metadata: {type: object}
              spec:
                description: Labels and annotations for the subnamespace. An anchor needs no spec.
                type: object
                properties:
                  labels:
                    description: >-
                      Labels that Coppice sets on the subnamespace and its descendants. Each key must match the
                      controller's --managed-namespace-label flag.
                    type: array
                    items: *entry
                  annotations:
                    description: >-
                      Annotations that Coppice sets on the subnamespace and its descendants. Each key must match the
                      controller's --managed-namespace-annotation flag.
                    type: array
                    items: *entry
              status:
                description: The state of the subnamespace, as Coppice last observed it.
                type: object
                # Until Coppice has seen the anchor, tools that follow kstatus take it to be in progress.
                default: {observedGeneration: -1}
                properties:
                  observedGeneration:
                    description: >-
                      The metadata.generation that this status describes. It is -1 until Coppice has seen the object.
                    type: integer
                    format: int64
                  status:
                    description: >-
                      Missing if the namespace does not exist yet, Ok if it exists and belongs to this anchor, Conflict
                      if the name was already taken, or Forbidden if no managed namespace can have the name.
                    type: string
                  conditions:
                    description: >-
                      Ready is true once the subnamespace has its labels, quota and copies. While Ready is false,
                      Reconciling or Stalled is true.
                    type: array
                    items: *condition

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hncconfigurations.hnc.x-k8s.io
  spec:
    group: hnc.x-k8s.io
    scope: Cluster
    names:
      kind: HNCConfiguration
      listKind: HNCConfigurationList
      plural: hncconfigurations
      singular: hncconfiguration
    versions:
      - name: v1alpha2
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            description: >-
              The HNCConfiguration chooses which kinds Coppice copies from a namespace to its descendants. A cluster has
              one, named config.
            type: object
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              metadata:
                type: object
                properties:
                  name: {type: string, enum: [config]}
              spec:
                description: The kinds that a cluster administrator has chosen to propagate.
                type: object
                properties:
                  resources:
                    description: >-
                      One entry for each kind, with its propagation mode. Roles and RoleBindings always propagate, and
                      must not be listed.
                    type: array
                    items:
                      type: object
                      required: [resource]
                      properties:
                        group:
                          description: >-
                            The kind's API group, such as networking.k8s.io. If it is empty, any group matches, and the
                            core group is tried first.
                          type: string
                        resource:
                          description: The plural or singular resource name of a namespaced kind, such as secrets.
                          type: string
                        mode:
                          description: >-
                            Propagate, the default, copies every object unless a selector excludes it, and
                            AllowPropagate copies only objects that opt in. Remove deletes the existing copies, and
                            Ignore leaves the kind alone.
                          type: string
                          enum: [Propagate, Ignore, Remove, AllowPropagate]
              status:
                description: The kinds that are in effect, and a summary of the problems in the cluster.
                type: object
                properties:
                  resources:
                    description: >-
                      The kinds that are in effect, including Roles and RoleBindings. The counts are at most about two
                      seconds old.
                    type: array
                    items:
                      type: object
                      required: [group, resource, version]
                      properties:
                        group:
                          description: The kind's API group, which is empty for the core group.
                          type: string
                        version: {type: string, description: The API version that Coppice uses for the kind.}
                        resource: {type: string, description: The kind's plural resource name.}
                        mode: {type: string, description: The propagation mode that is in effect.}
                        numPropagatedObjects:
                          description: The number of copies of this kind in the cluster. It is absent in mode Ignore.
                          type: integer
                          minimum: 0
                        numSourceObjects:
                          description: >-
                            The number of source objects of this kind, which are those that are not copies. It is absent
                            in the modes Ignore and Remove.
                          type: integer
                          minimum: 0
                  conditions:
                    description: >-
                      BadConfiguration reports an invalid entry, OutOfSync a kind that cannot be watched, and
                      NamespaceCondition sums up the conditions of all namespaces. The list is empty when nothing is
                      wrong.
                    type: array
                    items: *condition

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hierarchicalresourcequotas.hnc.x-k8s.io
  spec:
    group: hnc.x-k8s.io
    scope: Namespaced
    names:
      kind: HierarchicalResourceQuota
      listKind: HierarchicalResourceQuotaList
      plural: hierarchicalresourcequotas
      singular: hierarchicalresourcequota
      shortNames: [hrq]
    versions:
      - name: v1alpha2
        served: true
        storage: true
        additionalPrinterColumns:
          - {name: Request, type: string, jsonPath: .status.requestsSummary}
          - {name: Limit, type: string, jsonPath: .status.limitsSummary}
        schema:
          openAPIV3Schema:
            description: A HierarchicalResourceQuota limits what its namespace and all descendants use together.
            type: object
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              metadata: {type: object}
              spec:
                description: >-
                  The limits for the subtree. Changing them requires the same permission in the parent namespace, or
                  cluster-wide for a root.
                type: object
                properties:
                  hard:
                    description: >-
                      The limit for each resource, summed over the subtree. The resource names are those of a
                      ResourceQuota, such as limits.cpu or secrets.
                    type: object
                    additionalProperties: &quantity
                      x-kubernetes-int-or-string: true
                      anyOf: [{type: integer}, {type: string}]
                      pattern: '^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$'
                  scopeSelector:
                    description: >-
                      Restricts the quota to the objects that match, as in a ResourceQuota. Without it, every object
                      counts.
                    type: object
                    x-kubernetes-map-type: atomic
                    properties:
                      matchExpressions:
                        description: The scope requirements that an object must all meet to be counted.
                        type: array
                        items:
                          type: object
                          required: [operator, scopeName]
                          properties:
                            operator:
                              description: >-
                                How the scope is compared with the values. It is In, NotIn, Exists or DoesNotExist.
                              type: string
                            scopeName:
                              description: The name of a ResourceQuota scope, such as PriorityClass or BestEffort.
                              type: string
                            values:
                              description: The values for In and NotIn. Leave it empty for Exists and DoesNotExist.
                              type: array
                              items: {type: string}
              status:
                description: The limits in effect and the subtree's usage, as Coppice last observed them.
                type: object
                properties:
                  hard:
                    description: The limits from spec.hard that Coppice has observed.
                    type: object
                    additionalProperties: *quantity
                  used:
                    description: >-
                      The subtree's total usage of each limited resource. It can exceed the limit after the quota is
                      created or lowered, or after a namespace moves into the subtree.
                    type: object
                    additionalProperties: *quantity
                  requestsSummary:
                    description: >-
                      The usage and the limit of each resource whose name does not begin with "limits.", as text for the
                      REQUEST column of kubectl get.
                    type: string
                  limitsSummary:
                    description: >-
                      The usage and the limit of each resource whose name begins with "limits.", as text for the LIMIT
                      column of kubectl get.
                    type: string
                  ledger:
                    description: >-
                      Usage that Coppice has admitted and that Kubernetes may not have stored yet. The replicas use it
                      to keep the quota exact, and only Coppice may write it.
                    type: object
                    properties:
                      uid:
                        description: >-
                          The UID of the quota that the ledger was written for. Coppice ignores a ledger with another
                          UID, such as one restored from a backup.
                        type: string
                      settled:
                        description: >-
                          The ResourceQuota resourceVersion that accounts for every reservation removed from the ledger.
                          A replica's cache must reach it before the replica trusts its own sum.
                        type: integer
                        format: int64
                      allowances:
                        description: >-
                          The usage that generated ResourceQuotas may reach without a reservation. Admission gives
                          these out far from the limit, and takes them back when another namespace needs the room.
                        type: array
                        items:
                          type: object
                          properties:
                            namespace: {type: string, description: The namespace of the generated ResourceQuota.}
                            name: {type: string, description: The name of the generated ResourceQuota.}
                            uid: {type: string, description: The UID of the generated ResourceQuota.}
                            revision:
                              description: >-
                                The allowance ends when the ResourceQuota's annotation coppice.dev/voided-reservation
                                reaches this resourceVersion.
                              type: integer
                              format: int64
                            used:
                              description: The usage that the ResourceQuota may reach.
                              type: object
                              additionalProperties: *quantity
                      reservations:
                        description: >-
                          The admitted status updates of generated ResourceQuotas that may still be in flight.
                        type: array
                        items:
                          type: object
                          properties:
                            namespace: {type: string, description: The namespace of the generated ResourceQuota.}
                            name: {type: string, description: The name of the generated ResourceQuota.}
                            revision:
                              description: >-
                                The ResourceQuota's resourceVersion when the update was admitted. The reservation ends
                                when that resourceVersion changes.
                              type: integer
                              format: int64
                            used:
                              description: The usage that the ResourceQuota will report if the update is stored.
                              type: object
                              additionalProperties: *quantity
