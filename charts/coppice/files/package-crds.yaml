- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: packages.coppice.dev
  spec:
    group: coppice.dev
    scope: Cluster
    names: {kind: Package, listKind: PackageList, plural: packages, singular: package}
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources: {status: {}}
        additionalPrinterColumns:
          - &package {name: Package, type: string, jsonPath: .spec.package}
          - &version {name: Version, type: string, jsonPath: .spec.version}
          - {name: Retain, type: boolean, jsonPath: .spec.retain}
          - &ready {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
          - &reason {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
          - &age {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        schema:
          openAPIV3Schema:
            description: One version of some CRDs and their controller, which namespaces may install.
            type: object
            required: [spec]
            x-kubernetes-validations:
              - rule: self.metadata.name == self.spec.__package__ + '.' + self.spec.version
                message: a Package must be named <spec.package>.<spec.version>
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              metadata: {type: object, properties: {name: {type: string, maxLength: 127}}}
              spec:
                type: object
                required: [package, version, objects]
                x-kubernetes-validations:
                  - rule: self == oldSelf
                    message: a Package cannot be changed; publish another version
                properties:
                  package: &name
                    description: The name that all versions of the package share.
                    type: string
                    maxLength: 63
                    pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                  version:
                    description: A semantic version, in lower case and without build metadata.
                    type: string
                    maxLength: 63
                    pattern: '^[0-9]+\.[0-9]+\.[0-9]+(-[-.a-z0-9]+)?$'
                  retain:
                    description: Keeps the CRDs when their last claim goes.
                    type: boolean
                    default: false
                  namespaceSelector:
                    description: The namespaces that may install it. By default every managed one.
                    type: object
                    default: {}
                    x-kubernetes-map-type: atomic
                    properties:
                      matchLabels: {type: object, additionalProperties: {type: string}}
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          required: [key, operator]
                          properties:
                            key: {type: string}
                            operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                            values: &strings {type: array, items: {type: string}}
                  objects:
                    description: Namespaced CRDs, and the objects of their controller. At most 1 MiB as JSON.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required: [kind]
                      properties:
                        kind:
                          type: string
                          enum: [CustomResourceDefinition, Deployment, ServiceAccount, Role, RoleBinding, ConfigMap, Service]
              status:
                type: object
                default: {observedGeneration: -1}
                properties:
                  observedGeneration: {type: integer, format: int64}
                  definitions:
                    description: What has become of each CRD, and why.
                    type: array
                    items:
                      type: object
                      required: [name, state, message]
                      properties:
                        name: {type: string}
                        state: {type: string, enum: [Absent, Foreign, Claimed, Kept, Removing]}
                        message: {type: string}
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
    name: packageinstalls.coppice.dev
  spec:
    group: coppice.dev
    scope: Namespaced
    names: {kind: PackageInstall, listKind: PackageInstallList, plural: packageinstalls, singular: packageinstall}
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources: {status: {}}
        additionalPrinterColumns: [*package, *version, *ready, *reason, *age]
        schema:
          openAPIV3Schema:
            description: Gives a namespace and its descendants the kinds of a Package, and runs its controller there.
            type: object
            required: [spec]
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              # Each claim repeats the name, and a CRD's annotations must hold them all.
              metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
              spec:
                type: object
                required: [package, version]
                x-kubernetes-validations:
                  - {rule: self.__package__ == oldSelf.__package__, message: an install cannot change its package; create another}
                properties:
                  package: *name
                  version:
                    description: The exact version. Change it to upgrade.
                    type: string
                    maxLength: 64
                    pattern: '^v?[0-9]+\.[0-9]+\.[0-9]+(-[-.a-z0-9]+)?$'
                  paused:
                    description: Holds the controller's Deployments at no replicas.
                    type: boolean
              status:
                type: object
                default: {observedGeneration: -1}
                properties:
                  observedGeneration: {type: integer, format: int64}
                  installed:
                    description: What it holds. That outlasts the Package, and a change of spec that is refused.
                    type: object
                    properties:
                      package: {type: string, description: The name of the Package.}
                      digest: {type: string}
                      definitions:
                        type: array
                        items:
                          type: object
                          properties:
                            name: {type: string}
                            versions: *strings
                      objects: *strings
                  conditions: *conditions
