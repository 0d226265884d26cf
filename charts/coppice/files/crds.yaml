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
            description: A namespace's place in its tree. A namespace without one is a root.
            type: object
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              metadata:
                type: object
                properties:
                  name: {type: string, enum: [hierarchy]}
              spec:
                type: object
                properties:
                  parent:
                    description: The parent namespace. For a subnamespace, Coppice sets it.
                    type: string
                  allowCascadingDeletion:
                    description: Lets subnamespaces that have children be deleted, here and below.
                    type: boolean
                  labels:
                    description: Managed labels for this namespace and its descendants.
                    type: array
                    items: &entry
                      type: object
                      required: [key, value]
                      properties:
                        key: {type: string}
                        value: {type: string}
                  annotations:
                    description: Managed annotations for this namespace and its descendants.
                    type: array
                    items: *entry
              status:
                type: object
                properties:
                  children:
                    description: The direct children, sorted.
                    type: array
                    items: {type: string}
                  conditions:
                    description: What is wrong, and the way out. Empty when all is well.
                    type: array
                    items: &condition
                      type: object
                      required: [type, status, reason, message, lastTransitionTime]
                      properties:
                        type:
                          type: string
                          maxLength: 316
                          pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$'
                        status: {type: string, enum: ["True", "False", Unknown]}
                        reason:
                          type: string
                          minLength: 1
                          maxLength: 1024
                          pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$'
                        message: {type: string, maxLength: 32768}
                        lastTransitionTime: {type: string, format: date-time}
                        observedGeneration: {type: integer, format: int64, minimum: 0}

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
            description: Asks for a child namespace of the same name. Deleting it deletes that namespace.
            type: object
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              metadata: {type: object}
              spec:
                type: object
                properties:
                  labels:
                    description: Managed labels for the subnamespace and its descendants.
                    type: array
                    items: *entry
                  annotations:
                    description: Managed annotations for the subnamespace and its descendants.
                    type: array
                    items: *entry
              status:
                type: object
                # Until Coppice has seen the anchor, tools that follow kstatus take it to be in progress.
                default: {observedGeneration: -1}
                properties:
                  observedGeneration: {type: integer, format: int64}
                  status:
                    description: Missing, Ok, Conflict or Forbidden.
                    type: string
                  conditions:
                    description: Ready is true once the namespace has its labels and copies.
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
            description: Which kinds propagate. Roles and RoleBindings always do.
            type: object
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              metadata:
                type: object
                properties:
                  name: {type: string, enum: [config]}
              spec:
                type: object
                properties:
                  resources:
                    type: array
                    items:
                      type: object
                      required: [resource]
                      properties:
                        group:
                          description: The API group. If empty, any group matches, the core group first.
                          type: string
                        resource:
                          description: The plural or singular name of a namespaced kind.
                          type: string
                        mode:
                          description: Propagate if left out.
                          type: string
                          enum: [Propagate, Ignore, Remove, AllowPropagate]
              status:
                type: object
                properties:
                  resources:
                    description: The kinds in force.
                    type: array
                    items:
                      type: object
                      required: [group, resource, version]
                      properties:
                        group: {type: string}
                        version: {type: string}
                        resource: {type: string}
                        mode: {type: string}
                        numPropagatedObjects: {type: integer, minimum: 0}
                        numSourceObjects: {type: integer, minimum: 0}
                  conditions:
                    description: What is wrong here or in any namespace. Empty when all is well.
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
            description: Limits what a namespace and its descendants use together.
            type: object
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              metadata: {type: object}
              spec:
                type: object
                properties:
                  hard: &resources
                    description: An amount for each resource, named as in a ResourceQuota.
                    type: object
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      anyOf: [{type: integer}, {type: string}]
                      pattern: '^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$'
                  scopeSelector:
                    description: Counts only the objects that match, as in a ResourceQuota.
                    type: object
                    x-kubernetes-map-type: atomic
                    properties:
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          required: [operator, scopeName]
                          properties:
                            operator: {type: string}
                            scopeName: {type: string}
                            values: {type: array, items: {type: string}}
              status:
                type: object
                properties:
                  hard: *resources
                  used: *resources
                  requestsSummary: {type: string}
                  limitsSummary: {type: string}
                  ledger:
                    description: Usage that Coppice has admitted and Kubernetes may not have stored yet.
                    type: object
                    properties:
                      uid: {type: string}
                      settled: {type: integer, format: int64}
                      reservations:
                        type: array
                        items:
                          type: object
                          properties:
                            namespace: {type: string}
                            name: {type: string}
                            revision: {type: integer, format: int64}
                            used: *resources
