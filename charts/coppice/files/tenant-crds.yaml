- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: tenants.coppice.dev
  spec:
    group: coppice.dev
    scope: Cluster
    names: {kind: Tenant, listKind: TenantList, plural: tenants, singular: tenant}
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources: {status: {}}
        additionalPrinterColumns:
          - {name: State, type: string, jsonPath: .status.state}
          - {name: Root, type: string, jsonPath: .status.root}
          - {name: Parent, type: string, jsonPath: .spec.parent}
          - {name: Namespaces, type: integer, jsonPath: .status.size}
          - {name: Quota, type: integer, jsonPath: .spec.namespaceOptions.quota}
          - &ready {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
          - &reason {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
          - &age {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        schema:
          openAPIV3Schema:
            description: A team, which is the subtree under one root namespace, with its owners and its limits.
            type: object
            x-kubernetes-validations:
              - rule: self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')
                message: a Tenant's name must be one that a namespace could have
              - rule: >-
                  (has(self.spec.root) ? self.spec.root : self.metadata.name) ==
                  (has(oldSelf.spec.root) ? oldSelf.spec.root : self.metadata.name)
                message: spec.root cannot be changed
              - rule: "!has(self.spec.parent) || self.spec.parent != self.metadata.name"
                message: a Tenant cannot be its own parent
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              # Without a bound on the name, the server finds the rules too costly.
              metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
              spec:
                type: object
                default: {}
                properties:
                  root:
                    description: The root namespace, which Coppice creates. By default the Tenant's own name.
                    type: string
                    maxLength: 63
                    pattern: &label '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                  adoptRoot:
                    description: Lets an existing namespace become the root, with its whole subtree.
                    type: boolean
                  parent:
                    description: The Tenant that this one is nested in. Its owners, policies and quota apply here too.
                    type: string
                    maxLength: 63
                    pattern: *label
                  deletionPolicy:
                    description: Whether the namespaces are deleted with the Tenant. By default they stay, with their restrictions.
                    type: string
                    enum: [Retain, Delete]
                  preventDeletion:
                    description: Refuses the deletion of the Tenant.
                    type: boolean
                  cordoned:
                    description: Stops the team from changing anything in the tenant.
                    type: boolean
                  retired:
                    description: Keeps a root that is gone from being made again. A move to another cluster sets it.
                    type: boolean
                  forceTenantPrefix:
                    description: The names of new namespaces must begin with the Tenant's name and a dash.
                    type: boolean
                  owners:
                    description: Who may create namespaces in the tenant, and which roles they hold in each.
                    type: array
                    items:
                      type: object
                      required: [kind, name]
                      properties:
                        kind: &kind {type: string, enum: [User, Group, ServiceAccount]}
                        name: &owner
                          description: A service account is written system:serviceaccount:<namespace>:<name>.
                          type: string
                        clusterRoles: &roles
                          description: Bound in every namespace of the tenant. A list replaces the default.
                          type: array
                          default: [admin, coppice-namespace-deleter]
                          items: &role {type: string, pattern: '^[^/%]+$'}
                  permissions:
                    type: object
                    properties:
                      matchOwners:
                        description: A TenantOwner that any of these selects is an owner.
                        type: array
                        items: &selector
                          type: object
                          x-kubernetes-map-type: atomic
                          properties:
                            matchLabels: &map {type: object, additionalProperties: {type: string}}
                            matchExpressions:
                              type: array
                              items:
                                type: object
                                required: [key, operator]
                                properties:
                                  key: {type: string}
                                  operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                                  values: &strings {type: array, items: {type: string}}
                  additionalRoleBindings:
                    description: Roles in every namespace of the tenant, for subjects who are not owners.
                    type: array
                    items:
                      type: object
                      required: [clusterRoleName, subjects]
                      properties:
                        clusterRoleName: *role
                        subjects:
                          type: array
                          minItems: 1
                          items:
                            type: object
                            required: [kind, name]
                            properties:
                              apiGroup: {type: string}
                              kind: *kind
                              name: {type: string, minLength: 1}
                              namespace: {type: string}
                        labels: *map
                        annotations: *map
                  namespaceOptions:
                    type: object
                    properties:
                      quota:
                        description: The most namespaces that the tenant may have, with its root and those of nested tenants.
                        type: integer
                        format: int32
                        minimum: 1
                        maximum: 2147483647
                      additionalMetadata:
                        description: Put on every namespace of the tenant.
                        type: object
                        properties: {labels: *map, annotations: *map}
                      additionalMetadataList:
                        description: Put on the namespaces that each entry selects. A value may name tenant.name or namespace in double braces.
                        type: array
                        items:
                          type: object
                          properties: {namespaceSelector: *selector, labels: *map, annotations: *map}
                      requiredMetadata:
                        description: Keys that a namespace must have, each with a regular expression for its value.
                        type: object
                        properties:
                          labels: &expressions
                            type: object
                            maxProperties: 64
                            additionalProperties: &regex
                              type: string
                              maxLength: 1024
                              # The server compiles it, so it is judged by the engine that will run it.
                              x-kubernetes-validations:
                                - {rule: "''.matches(self) == ''.matches(self)", message: must be a regular expression}
                          annotations: *expressions
                      forbiddenLabels: &denied
                        description: Keys that the team may not set.
                        type: object
                        properties: {denied: *strings, deniedRegex: *regex}
                      forbiddenAnnotations: *denied
                  resourceQuotas:
                    type: object
                    properties:
                      scope:
                        description: Whether the namespaces share each limit, which is the default, or each has it to itself.
                        type: string
                        enum: [Tenant, Namespace]
                      items: &specs
                        description: The spec of each object.
                        type: array
                        maxItems: 64
                        items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  limitRanges: {type: object, properties: {items: *specs}}
                  networkPolicies: {type: object, properties: {items: *specs}}
                  containerRegistries: &allowed
                    description: A match on either field is enough. The expression is not anchored.
                    type: object
                    properties: {allowed: *strings, allowedRegex: *regex}
                  imagePullPolicies:
                    description: The pull policies that containers may have. Empty allows all.
                    type: array
                    items: {type: string, enum: [Always, Never, IfNotPresent]}
                  nodeSelector:
                    description: What every Pod's nodeSelector must hold.
                    type: object
                    additionalProperties: {type: string}
                  storageClasses: *allowed
                  priorityClasses: *allowed
                  runtimeClasses: *allowed
                  ingressOptions:
                    type: object
                    properties:
                      allowedClasses: *allowed
                      allowedHostnames: *allowed
                      allowWildcardHostnames: {type: boolean}
                  serviceOptions:
                    type: object
                    properties:
                      allowedServices:
                        description: A type that is false is refused.
                        type: object
                        properties:
                          nodePort: {type: boolean}
                          externalName: {type: boolean}
                          loadBalancer: {type: boolean}
                      externalIPs:
                        type: object
                        required: [allowed]
                        properties:
                          allowed:
                            description: Addresses and CIDR ranges. Empty allows none.
                            type: array
                            maxItems: 256
                            items:
                              type: string
                              maxLength: 64
                              x-kubernetes-validations:
                                - {rule: isIP(self) || isCIDR(self), message: must be an IP address or a CIDR range}
                      forbiddenLabels: *denied
                      forbiddenAnnotations: *denied
              status:
                type: object
                # Until Coppice has seen the object, tools that follow kstatus take it to be in progress.
                default: {observedGeneration: -1}
                properties:
                  observedGeneration: {type: integer, format: int64}
                  state: {type: string, enum: [Active, Cordoned, Terminating]}
                  root: {type: string}
                  size: {type: integer}
                  namespaces:
                    description: The whole subtree, sorted.
                    type: array
                    items: {type: string}
                  owners:
                    description: The owners in the spec and the TenantOwners that are picked, sorted.
                    type: array
                    items:
                      type: object
                      properties: {kind: {type: string}, name: {type: string}, clusterRoles: *strings}
                  reservations:
                    description: Namespaces that have been admitted against the quota and may not exist yet.
                    type: array
                    items:
                      type: object
                      properties: {name: {type: string}, revision: {type: integer, format: int64}}
                  conditions: &conditions
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [type]
                    items:
                      type: object
                      required: [type, status, reason, message, lastTransitionTime]
                      properties:
                        type: {type: string}
                        status: {type: string, enum: ["True", "False", Unknown]}
                        reason: {type: string}
                        message: {type: string}
                        lastTransitionTime: {type: string, format: date-time}
                        observedGeneration: {type: integer, format: int64}

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: tenantowners.coppice.dev
  spec:
    group: coppice.dev
    scope: Cluster
    names: {kind: TenantOwner, listKind: TenantOwnerList, plural: tenantowners, singular: tenantowner}
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources: {status: {}}
        additionalPrinterColumns:
          - {name: Kind, type: string, jsonPath: .spec.kind}
          - {name: Subject, type: string, jsonPath: .spec.name}
          - {name: Tenants, type: string, jsonPath: .status.tenants}
          - *ready
          - *reason
          - *age
        schema:
          openAPIV3Schema:
            description: An owner of the Tenants that select it, and of the one that its label coppice.dev/tenant names.
            type: object
            required: [spec]
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              metadata: {type: object}
              spec:
                type: object
                properties:
                  kind:
                    description: User, Group or ServiceAccount.
                    type: string
                  name: *owner
                  clusterRoles: *roles
              status:
                type: object
                default: {observedGeneration: -1}
                properties:
                  observedGeneration: {type: integer, format: int64}
                  tenants:
                    description: Every Tenant that this subject owns, by whatever route, sorted.
                    type: array
                    items: {type: string}
                  conditions: *conditions
