---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  creationTimestamp: "2026-12-30T00:07:03Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:group":{},"f:names":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:03Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-30T00:07:03Z"}]
  name: hierarchicalresourcequotas.hnc.x-k8s.io
  uid: 7682ca03-651a-4ff8-995d-bfd5dc975b7a
spec:
  conversion:
    strategy: None
  group: hnc.x-k8s.io
  names:
    kind: HierarchicalResourceQuota
    listKind: HierarchicalResourceQuotaList
    plural: hierarchicalresourcequotas
    shortNames:
    - hrq
    singular: hierarchicalresourcequota
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.requestsSummary
      name: Request
      type: string
    - jsonPath: .status.limitsSummary
      name: Limit
      type: string
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: Limits what a namespace and its descendants use together.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              hard:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: >-
                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: An amount for each resource, named as in a ResourceQuota.
                type: object
              scopeSelector:
                description: Counts only the objects that match, as in a ResourceQuota.
                properties:
                  matchExpressions:
                    items:
                      properties:
                        operator:
                          type: string
                        scopeName:
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - operator
                      - scopeName
                      type: object
                    type: array
                type: object
                x-kubernetes-map-type: atomic
            type: object
          status:
            properties:
              hard:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: >-
                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: An amount for each resource, named as in a ResourceQuota.
                type: object
              ledger:
                description: Usage that Coppice has admitted and Kubernetes may not have stored yet.
                properties:
                  reservations:
                    items:
                      properties:
                        name:
                          type: string
                        namespace:
                          type: string
                        revision:
                          format: int64
                          type: integer
                        used:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: >-
                              ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: An amount for each resource, named as in a ResourceQuota.
                          type: object
                      type: object
                    type: array
                  settled:
                    format: int64
                    type: integer
                  uid:
                    type: string
                type: object
              limitsSummary:
                type: string
              requestsSummary:
                type: string
              used:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: >-
                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: An amount for each resource, named as in a ResourceQuota.
                type: object
            type: object
        type: object
    served: true
    storage: true
status:
  acceptedNames:
    kind: HierarchicalResourceQuota
    listKind: HierarchicalResourceQuotaList
    plural: hierarchicalresourcequotas
    shortNames:
    - hrq
    singular: hierarchicalresourcequota
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:03Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-30T00:07:03Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha2
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  creationTimestamp: "2026-12-30T00:07:03Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:group":{},"f:names":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:03Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-30T00:07:03Z"}]
  name: hierarchyconfigurations.hnc.x-k8s.io
  uid: 2884f705-9e1c-45de-b0e2-5a08804ce383
spec:
  conversion:
    strategy: None
  group: hnc.x-k8s.io
  names:
    kind: HierarchyConfiguration
    listKind: HierarchyConfigurationList
    plural: hierarchyconfigurations
    singular: hierarchyconfiguration
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.parent
      name: Parent
      type: string
    - jsonPath: .status.conditions[0].reason
      name: Problem
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: A namespace's place in its tree. A namespace without one is a root.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            properties:
              name:
                enum:
                - hierarchy
                type: string
            type: object
          spec:
            properties:
              allowCascadingDeletion:
                description: Lets subnamespaces that have children be deleted, here and below.
                type: boolean
              annotations:
                description: Managed annotations for this namespace and its descendants.
                items:
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                  required:
                  - key
                  - value
                  type: object
                type: array
              labels:
                description: Managed labels for this namespace and its descendants.
                items:
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                  required:
                  - key
                  - value
                  type: object
                type: array
              parent:
                description: The parent namespace. For a subnamespace, Coppice sets it.
                type: string
            type: object
          status:
            properties:
              children:
                description: The direct children, sorted.
                items:
                  type: string
                type: array
              conditions:
                description: What is wrong, and the way out. Empty when all is well.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
status:
  acceptedNames:
    kind: HierarchyConfiguration
    listKind: HierarchyConfigurationList
    plural: hierarchyconfigurations
    singular: hierarchyconfiguration
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:03Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-30T00:07:03Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha2
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    coppice.dev/record: "{\"flags\":[\"--excluded-namespace=hnc-system\",\"--managed-namespace-label=team.example.com/cost\",\"--managed-namespace-annotation=team.example.com/contact\",\"--unpropagated-label=local\",\"--unpropagated-annotation=local-note\",\"--nopropagation-label=stays=true\"],\"takeover\":{\"finished\":true,\"replicas\":{\"hnc-system\":{\"hnc-controller-manager\":2}},\"webhooks\":[{\"apiVersion\":\"admissionregistration.k8s.io/v1\",\"kind\":\"ValidatingWebhookConfiguration\",\"metadata\":{\"name\":\"hnc-validating-webhook-configuration\"},\"webhooks\":[{\"admissionReviewVersions\":[\"v1\"],\"clientConfig\":{\"service\":{\"name\":\"hnc-webhook-service\",\"namespace\":\"hnc-system\",\"port\":443}},\"failurePolicy\":\"Fail\",\"matchPolicy\":\"Equivalent\",\"name\":\"namespaces.hnc.x-k8s.io\",\"namespaceSelector\":{},\"objectSelector\":{},\"sideEffects\":\"None\",\"timeoutSeconds\":10}]}]},\"version\":1}"
  creationTimestamp: "2026-12-30T00:07:03Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:group":{},"f:names":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:03Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-30T00:07:03Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/record":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:08Z"}]
  name: hncconfigurations.hnc.x-k8s.io
  uid: 8a69fadb-0b6b-40f8-96ae-3c89d347ba9d
spec:
  conversion:
    strategy: None
  group: hnc.x-k8s.io
  names:
    kind: HNCConfiguration
    listKind: HNCConfigurationList
    plural: hncconfigurations
    singular: hncconfiguration
  scope: Cluster
  versions:
  - name: v1alpha2
    schema:
      openAPIV3Schema:
        description: Which kinds propagate. Roles and RoleBindings always do.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            properties:
              name:
                enum:
                - config
                type: string
            type: object
          spec:
            properties:
              resources:
                items:
                  properties:
                    group:
                      description: The API group. If empty, any group matches, the core group first.
                      type: string
                    mode:
                      description: Propagate if left out.
                      enum:
                      - Propagate
                      - Ignore
                      - Remove
                      - AllowPropagate
                      type: string
                    resource:
                      description: The plural or singular name of a namespaced kind.
                      type: string
                  required:
                  - resource
                  type: object
                type: array
            type: object
          status:
            properties:
              conditions:
                description: What is wrong here or in any namespace. Empty when all is well.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
              resources:
                description: The kinds in force.
                items:
                  properties:
                    group:
                      type: string
                    mode:
                      type: string
                    numPropagatedObjects:
                      minimum: 0
                      type: integer
                    numSourceObjects:
                      minimum: 0
                      type: integer
                    resource:
                      type: string
                    version:
                      type: string
                  required:
                  - group
                  - resource
                  - version
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
status:
  acceptedNames:
    kind: HNCConfiguration
    listKind: HNCConfigurationList
    plural: hncconfigurations
    singular: hncconfiguration
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:03Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-30T00:07:03Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha2
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:group":{},"f:names":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-30T00:07:04Z"}]
  name: packageinstalls.coppice.dev
  uid: ccefdc38-dfe7-4d6f-9609-b0a8b9cfe826
spec:
  conversion:
    strategy: None
  group: coppice.dev
  names:
    kind: PackageInstall
    listKind: PackageInstallList
    plural: packageinstalls
    singular: packageinstall
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.package
      name: Package
      type: string
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Gives a namespace and its descendants the kinds of a Package, and runs its
          controller there.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            properties:
              name:
                maxLength: 63
                type: string
            type: object
          spec:
            properties:
              package:
                description: The name that all versions of the package share.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              paused:
                description: Holds the controller's Deployments at no replicas.
                type: boolean
              version:
                description: The exact version. Change it to upgrade.
                maxLength: 64
                pattern: ^v?[0-9]+\.[0-9]+\.[0-9]+(-[-.a-z0-9]+)?$
                type: string
            required:
            - package
            - version
            type: object
            x-kubernetes-validations:
            - message: an install cannot change its package; create another
              rule: self.__package__ == oldSelf.__package__
          status:
            default:
              observedGeneration: -1
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              installed:
                description: What it holds. That outlasts the Package, and a change of spec that is refused.
                properties:
                  definitions:
                    items:
                      properties:
                        name:
                          type: string
                        versions:
                          items:
                            type: string
                          type: array
                      type: object
                    type: array
                  digest:
                    type: string
                  objects:
                    items:
                      type: string
                    type: array
                  package:
                    description: The name of the Package.
                    type: string
                type: object
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: PackageInstall
    listKind: PackageInstallList
    plural: packageinstalls
    singular: packageinstall
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:04Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-30T00:07:04Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:group":{},"f:names":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-30T00:07:04Z"}]
  name: packages.coppice.dev
  uid: 77b49af6-b1bf-448f-92e7-0b131b011a7e
spec:
  conversion:
    strategy: None
  group: coppice.dev
  names:
    kind: Package
    listKind: PackageList
    plural: packages
    singular: package
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.package
      name: Package
      type: string
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .spec.retain
      name: Retain
      type: boolean
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One version of some CRDs and their controller, which namespaces may install.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            properties:
              name:
                maxLength: 127
                type: string
            type: object
          spec:
            properties:
              namespaceSelector:
                default: {}
                description: The namespaces that may install it. By default every managed one.
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              objects:
                description: Namespaced CRDs, and the objects of their controller. At most 1 MiB as JSON.
                items:
                  properties:
                    kind:
                      enum:
                      - CustomResourceDefinition
                      - Deployment
                      - ServiceAccount
                      - Role
                      - RoleBinding
                      - ConfigMap
                      - Service
                      type: string
                  required:
                  - kind
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              package:
                description: The name that all versions of the package share.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              retain:
                default: false
                description: Keeps the CRDs when their last claim goes.
                type: boolean
              version:
                description: A semantic version, in lower case and without build metadata.
                maxLength: 63
                pattern: ^[0-9]+\.[0-9]+\.[0-9]+(-[-.a-z0-9]+)?$
                type: string
            required:
            - package
            - version
            - objects
            type: object
            x-kubernetes-validations:
            - message: a Package cannot be changed; publish another version
              rule: self == oldSelf
          status:
            default:
              observedGeneration: -1
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              definitions:
                description: What has become of each CRD, and why.
                items:
                  properties:
                    message:
                      type: string
                    name:
                      type: string
                    state:
                      enum:
                      - Absent
                      - Foreign
                      - Claimed
                      - Kept
                      - Removing
                      type: string
                  required:
                  - name
                  - state
                  - message
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a Package must be named <spec.package>.<spec.version>
          rule: self.metadata.name == self.spec.__package__ + '.' + self.spec.version
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: Package
    listKind: PackageList
    plural: packages
    singular: package
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:04Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-30T00:07:04Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  creationTimestamp: "2026-12-30T00:07:03Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:group":{},"f:names":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:03Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-30T00:07:03Z"}]
  name: subnamespaceanchors.hnc.x-k8s.io
  uid: 0718c53b-6cd4-4de8-86a6-58ce13435ec0
spec:
  conversion:
    strategy: None
  group: hnc.x-k8s.io
  names:
    kind: SubnamespaceAnchor
    listKind: SubnamespaceAnchorList
    plural: subnamespaceanchors
    shortNames:
    - subns
    singular: subnamespaceanchor
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.status
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: Asks for a child namespace of the same name. Deleting it deletes that namespace.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              annotations:
                description: Managed annotations for the subnamespace and its descendants.
                items:
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                  required:
                  - key
                  - value
                  type: object
                type: array
              labels:
                description: Managed labels for the subnamespace and its descendants.
                items:
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                  required:
                  - key
                  - value
                  type: object
                type: array
            type: object
          status:
            default:
              observedGeneration: -1
            properties:
              conditions:
                description: Ready is true once the namespace has its labels and copies.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
              status:
                description: Missing, Ok, Conflict or Forbidden.
                type: string
            type: object
        type: object
    served: true
    storage: true
status:
  acceptedNames:
    kind: SubnamespaceAnchor
    listKind: SubnamespaceAnchorList
    plural: subnamespaceanchors
    shortNames:
    - subns
    singular: subnamespaceanchor
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:03Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-30T00:07:03Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha2
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:group":{},"f:names":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-30T00:07:04Z"}]
  name: tenantowners.coppice.dev
  uid: 7f74bbf5-8dd3-45f4-89ad-4aab3877f283
spec:
  conversion:
    strategy: None
  group: coppice.dev
  names:
    kind: TenantOwner
    listKind: TenantOwnerList
    plural: tenantowners
    singular: tenantowner
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.kind
      name: Kind
      type: string
    - jsonPath: .spec.name
      name: Subject
      type: string
    - jsonPath: .status.tenants
      name: Tenants
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          An owner of the Tenants that select it, and of the one that its label
          coppice.dev/tenant names.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              clusterRoles:
                default:
                - admin
                - coppice-namespace-deleter
                description: Bound in every namespace of the tenant. A list replaces the default.
                items:
                  pattern: ^[^/%]+$
                  type: string
                type: array
              kind:
                description: User, Group or ServiceAccount.
                type: string
              name:
                description: A service account is written system:serviceaccount:<namespace>:<name>.
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                format: int64
                type: integer
              tenants:
                description: Every Tenant that this subject owns, by whatever route, sorted.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: TenantOwner
    listKind: TenantOwnerList
    plural: tenantowners
    singular: tenantowner
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:04Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-30T00:07:04Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  creationTimestamp: "2026-12-30T00:07:03Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:group":{},"f:names":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:03Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-30T00:07:04Z"}]
  name: tenants.coppice.dev
  uid: c2c3fb3d-ee2d-4c04-aa55-b8d4330276c5
spec:
  conversion:
    strategy: None
  group: coppice.dev
  names:
    kind: Tenant
    listKind: TenantList
    plural: tenants
    singular: tenant
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.root
      name: Root
      type: string
    - jsonPath: .spec.parent
      name: Parent
      type: string
    - jsonPath: .status.size
      name: Namespaces
      type: integer
    - jsonPath: .spec.namespaceOptions.quota
      name: Quota
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A team, which is the subtree under one root namespace, with its owners and its
          limits.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            properties:
              name:
                maxLength: 63
                type: string
            type: object
          spec:
            default: {}
            properties:
              additionalRoleBindings:
                description: Roles in every namespace of the tenant, for subjects who are not owners.
                items:
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      type: object
                    clusterRoleName:
                      pattern: ^[^/%]+$
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      type: object
                    subjects:
                      items:
                        properties:
                          apiGroup:
                            type: string
                          kind:
                            enum:
                            - User
                            - Group
                            - ServiceAccount
                            type: string
                          name:
                            minLength: 1
                            type: string
                          namespace:
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      minItems: 1
                      type: array
                  required:
                  - clusterRoleName
                  - subjects
                  type: object
                type: array
              adoptRoot:
                description: Lets an existing namespace become the root, with its whole subtree.
                type: boolean
              containerRegistries:
                description: A match on either field is enough. The expression is not anchored.
                properties:
                  allowed:
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: must be a regular expression
                      rule: "''.matches(self) == ''.matches(self)"
                type: object
              cordoned:
                description: Stops the team from changing anything in the tenant.
                type: boolean
              deletionPolicy:
                description: >-
                  Whether the namespaces are deleted with the Tenant. By default they stay, with
                  their restrictions.
                enum:
                - Retain
                - Delete
                type: string
              forceTenantPrefix:
                description: The names of new namespaces must begin with the Tenant's name and a dash.
                type: boolean
              imagePullPolicies:
                description: The pull policies that containers may have. Empty allows all.
                items:
                  enum:
                  - Always
                  - Never
                  - IfNotPresent
                  type: string
                type: array
              ingressOptions:
                properties:
                  allowWildcardHostnames:
                    type: boolean
                  allowedClasses:
                    description: A match on either field is enough. The expression is not anchored.
                    properties:
                      allowed:
                        items:
                          type: string
                        type: array
                      allowedRegex:
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must be a regular expression
                          rule: "''.matches(self) == ''.matches(self)"
                    type: object
                  allowedHostnames:
                    description: A match on either field is enough. The expression is not anchored.
                    properties:
                      allowed:
                        items:
                          type: string
                        type: array
                      allowedRegex:
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must be a regular expression
                          rule: "''.matches(self) == ''.matches(self)"
                    type: object
                type: object
              limitRanges:
                properties:
                  items:
                    description: The spec of each object.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 64
                    type: array
                type: object
              namespaceOptions:
                properties:
                  additionalMetadata:
                    description: Put on every namespace of the tenant.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  additionalMetadataList:
                    description: >-
                      Put on the namespaces that each entry selects. A value may name tenant.name or
                      namespace in double braces.
                    items:
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          type: object
                        namespaceSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    type: array
                  forbiddenAnnotations:
                    description: Keys that the team may not set.
                    properties:
                      denied:
                        items:
                          type: string
                        type: array
                      deniedRegex:
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must be a regular expression
                          rule: "''.matches(self) == ''.matches(self)"
                    type: object
                  forbiddenLabels:
                    description: Keys that the team may not set.
                    properties:
                      denied:
                        items:
                          type: string
                        type: array
                      deniedRegex:
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must be a regular expression
                          rule: "''.matches(self) == ''.matches(self)"
                    type: object
                  quota:
                    description: >-
                      The most namespaces that the tenant may have, with its root and those of nested
                      tenants.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  requiredMetadata:
                    description: Keys that a namespace must have, each with a regular expression for its value.
                    properties:
                      annotations:
                        additionalProperties:
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: must be a regular expression
                            rule: "''.matches(self) == ''.matches(self)"
                        maxProperties: 64
                        type: object
                      labels:
                        additionalProperties:
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: must be a regular expression
                            rule: "''.matches(self) == ''.matches(self)"
                        maxProperties: 64
                        type: object
                    type: object
                type: object
              networkPolicies:
                properties:
                  items:
                    description: The spec of each object.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 64
                    type: array
                type: object
              nodeSelector:
                additionalProperties:
                  type: string
                description: What every Pod's nodeSelector must hold.
                type: object
              owners:
                description: Who may create namespaces in the tenant, and which roles they hold in each.
                items:
                  properties:
                    clusterRoles:
                      default:
                      - admin
                      - coppice-namespace-deleter
                      description: Bound in every namespace of the tenant. A list replaces the default.
                      items:
                        pattern: ^[^/%]+$
                        type: string
                      type: array
                    kind:
                      enum:
                      - User
                      - Group
                      - ServiceAccount
                      type: string
                    name:
                      description: A service account is written system:serviceaccount:<namespace>:<name>.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              parent:
                description: >-
                  The Tenant that this one is nested in. Its owners, policies and quota apply
                  here too.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              permissions:
                properties:
                  matchOwners:
                    description: A TenantOwner that any of these selects is an owner.
                    items:
                      properties:
                        matchExpressions:
                          items:
                            properties:
                              key:
                                type: string
                              operator:
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                type: object
              preventDeletion:
                description: Refuses the deletion of the Tenant.
                type: boolean
              priorityClasses:
                description: A match on either field is enough. The expression is not anchored.
                properties:
                  allowed:
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: must be a regular expression
                      rule: "''.matches(self) == ''.matches(self)"
                type: object
              resourceQuotas:
                properties:
                  items:
                    description: The spec of each object.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 64
                    type: array
                  scope:
                    description: >-
                      Whether the namespaces share each limit, which is the default, or each has it
                      to itself.
                    enum:
                    - Tenant
                    - Namespace
                    type: string
                type: object
              retired:
                description: >-
                  Keeps a root that is gone from being made again. A move to another cluster sets
                  it.
                type: boolean
              root:
                description: The root namespace, which Coppice creates. By default the Tenant's own name.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              runtimeClasses:
                description: A match on either field is enough. The expression is not anchored.
                properties:
                  allowed:
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: must be a regular expression
                      rule: "''.matches(self) == ''.matches(self)"
                type: object
              serviceOptions:
                properties:
                  allowedServices:
                    description: A type that is false is refused.
                    properties:
                      externalName:
                        type: boolean
                      loadBalancer:
                        type: boolean
                      nodePort:
                        type: boolean
                    type: object
                  externalIPs:
                    properties:
                      allowed:
                        description: Addresses and CIDR ranges. Empty allows none.
                        items:
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: must be an IP address or a CIDR range
                            rule: isIP(self) || isCIDR(self)
                        maxItems: 256
                        type: array
                    required:
                    - allowed
                    type: object
                  forbiddenAnnotations:
                    description: Keys that the team may not set.
                    properties:
                      denied:
                        items:
                          type: string
                        type: array
                      deniedRegex:
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must be a regular expression
                          rule: "''.matches(self) == ''.matches(self)"
                    type: object
                  forbiddenLabels:
                    description: Keys that the team may not set.
                    properties:
                      denied:
                        items:
                          type: string
                        type: array
                      deniedRegex:
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must be a regular expression
                          rule: "''.matches(self) == ''.matches(self)"
                    type: object
                type: object
              storageClasses:
                description: A match on either field is enough. The expression is not anchored.
                properties:
                  allowed:
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: must be a regular expression
                      rule: "''.matches(self) == ''.matches(self)"
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              namespaces:
                description: The whole subtree, sorted.
                items:
                  type: string
                type: array
              observedGeneration:
                format: int64
                type: integer
              owners:
                description: The owners in the spec and the TenantOwners that are picked, sorted.
                items:
                  properties:
                    clusterRoles:
                      items:
                        type: string
                      type: array
                    kind:
                      type: string
                    name:
                      type: string
                  type: object
                type: array
              reservations:
                description: Namespaces that have been admitted against the quota and may not exist yet.
                items:
                  properties:
                    name:
                      type: string
                    revision:
                      format: int64
                      type: integer
                  type: object
                type: array
              root:
                type: string
              size:
                type: integer
              state:
                enum:
                - Active
                - Cordoned
                - Terminating
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: a Tenant's name must be one that a namespace could have
          rule: self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')
        - message: spec.root cannot be changed
          rule: "(has(self.spec.root) ? self.spec.root : self.metadata.name) == (has(oldSelf.spec.root) ? oldSelf.spec.root : self.metadata.name)"
        - message: a Tenant cannot be its own parent
          rule: "!has(self.spec.parent) || self.spec.parent != self.metadata.name"
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: Tenant
    listKind: TenantList
    plural: tenants
    singular: tenant
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:04Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-30T00:07:04Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    coppice.dev/marker: 2026-12-30T00:07:28.131041387Z 616
  creationTimestamp: "2026-12-30T00:07:08Z"
  labels:
    kubernetes.io/metadata.name: coppice-system
    pod-security.kubernetes.io/enforce: restricted
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:pod-security.kubernetes.io/enforce":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:08Z"},{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:coppice.dev/marker":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: coppice-system
  uid: 84ea1ea4-9abe-47df-9ffe-36d6443fe8f5
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-30T00:07:02Z"
  labels:
    kubernetes.io/metadata.name: hnc-system
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:02Z"}]
  name: hnc-system
  uid: d6454803-878c-41e6-a4e6-3696a175b517
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: "2026-12-30T00:07:08Z"
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:rbac.authorization.k8s.io/aggregate-to-admin":{}}},"f:rules":{}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:08Z"}]
  name: coppice-admin
  uid: 0f2c866c-877c-41cc-b124-46ddbe8b606a
rules:
- apiGroups:
  - hnc.x-k8s.io
  resources:
  - hierarchyconfigurations
  - subnamespaceanchors
  - hierarchicalresourcequotas
  verbs:
  - "*"
- apiGroups:
  - coppice.dev
  resources:
  - packageinstalls
  verbs:
  - "*"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: "2026-12-30T00:07:08Z"
  labels:
    coppice.dev/provider: installation
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:coppice.dev/provider":{}}},"f:rules":{}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:08Z"}]
  name: coppice-controller
  uid: 299b5de8-2293-4a9f-9134-732bb48c26a7
rules:
- apiGroups:
  - "*"
  resources:
  - "*"
  verbs:
  - "*"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: "2026-12-30T00:07:08Z"
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:rbac.authorization.k8s.io/aggregate-to-edit":{}}},"f:rules":{}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:08Z"}]
  name: coppice-edit
  uid: 73d3c0e4-36f5-45ca-9fa9-f8661737c4c2
rules:
- apiGroups:
  - hnc.x-k8s.io
  resources:
  - subnamespaceanchors
  - hierarchicalresourcequotas
  verbs:
  - "*"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: "2026-12-30T00:07:08Z"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:rules":{}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:08Z"}]
  name: coppice-namespace-deleter
  uid: 1a7b1f48-c1e3-452f-accc-b75cfe440a31
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: "2026-12-30T00:07:08Z"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:rules":{}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:08Z"}]
  name: coppice-namespace-editor
  uid: bdb37420-c0e2-4723-84bd-4729cbc2f0a0
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: "2026-12-30T00:07:08Z"
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:rbac.authorization.k8s.io/aggregate-to-view":{}}},"f:rules":{}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:08Z"}]
  name: coppice-view
  uid: 2df67bd9-aac5-417b-b280-22a843693cd0
rules:
- apiGroups:
  - hnc.x-k8s.io
  resources:
  - "*"
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - coppice.dev
  resources:
  - packageinstalls
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:08Z"
  managedFields: [{"apiVersion":"rbac.authorization.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:roleRef":{},"f:subjects":{}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:08Z"}]
  name: coppice-controller
  uid: 38bcb424-c349-492d-9763-f10a5c76f401
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: coppice-controller
subjects:
- kind: ServiceAccount
  name: coppice
  namespace: coppice-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: "2026-12-30T00:07:08Z"
  name: coppice
  namespace: coppice-system
  uid: b899ae97-bbde-40ba-a46a-f794e699774a
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-30T00:07:02Z"
  generation: 2
  managedFields: [{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:progressDeadlineSeconds":{},"f:revisionHistoryLimit":{},"f:selector":{},"f:strategy":{"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{}},"f:type":{}},"f:template":{"f:metadata":{"f:labels":{".":{},"f:control-plane":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"manager\"}":{".":{},"f:args":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:terminationGracePeriodSeconds":{}}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:02Z"},{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:replicas":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:08Z"}]
  name: hnc-controller-manager
  namespace: hnc-system
  uid: cd181401-c101-4bc6-9129-39c5701e7864
spec:
  progressDeadlineSeconds: 600
  replicas: 0
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      control-plane: controller-manager
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        control-plane: controller-manager
    spec:
      containers:
      - args:
        - --enable-hrq
        - --excluded-namespace=hnc-system
        - --managed-namespace-label=team.example.com/cost
        - --managed-namespace-annotation=team.example.com/contact
        - --unpropagated-label=local
        - --unpropagated-annotation=local-note
        - --nopropagation-label=stays=true
        image: hnc-manager
        imagePullPolicy: Always
        name: manager
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status: {}
