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
          - {name: Shared-In, type: string, jsonPath: .spec.shared.namespace, priority: 1}
          - {name: Serving, type: string, jsonPath: '.status.conditions[?(@.type=="Serving")].status', priority: 1}
          - &ready {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
          - &reason {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
          - &age {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        schema:
          openAPIV3Schema:
            description: >-
              A Package is one version of a set of CRDs and their controller. A cluster administrator publishes it under
              the name PACKAGE.VERSION, and teams install it with a PackageInstall.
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
                description: >-
                  The content of the package, and who may install it. It cannot be changed, so publish another version
                  instead.
                type: object
                required: [package, version, objects]
                x-kubernetes-validations:
                  - rule: self == oldSelf
                    message: a Package cannot be changed; publish another version
                properties:
                  package:
                    description: The name that all versions of the package share.
                    type: string
                    maxLength: 63
                    pattern: &label '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                  version:
                    description: >-
                      A semantic version such as 1.2.3 or 1.2.3-rc.1, in lower case and without build metadata.
                    type: string
                    maxLength: 63
                    pattern: '^[0-9]+\.[0-9]+\.[0-9]+(-[-.a-z0-9]+)?$'
                  retain:
                    description: >-
                      If true, Coppice keeps the package's CRDs after the last install is gone. By default it deletes a
                      CRD that has no install and no objects.
                    type: boolean
                    default: false
                  namespaceSelector:
                    description: >-
                      Selects the namespaces that may install the package, by default every managed namespace. Select by
                      a label that teams cannot set, because an install gets the permissions of the package's Roles.
                    type: object
                    default: {}
                    x-kubernetes-map-type: atomic
                    properties:
                      matchLabels:
                        description: Labels that an object must have, each with exactly this value.
                        type: object
                        additionalProperties: {type: string}
                      matchExpressions:
                        description: Label requirements that an object must all meet, in addition to matchLabels.
                        type: array
                        items:
                          type: object
                          required: [key, operator]
                          properties:
                            key: {type: string, description: The label key that the requirement applies to.}
                            operator:
                              description: How the label is compared with the values.
                              type: string
                              enum: [In, NotIn, Exists, DoesNotExist]
                            values:
                              description: >-
                                The label values for In and NotIn. Leave it empty for Exists and DoesNotExist.
                              type: array
                              items: {type: string}
                  objects:
                    description: >-
                      The manifests of one or more CRDs, and of their controller. It is empty if they take more than 1
                      MiB as JSON, and so are in content.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required: [kind]
                      properties:
                        kind:
                          description: >-
                            The kind of the object. The other fields are those of an ordinary manifest of that kind.
                          type: string
                  content:
                    description: >-
                      Where the manifests are if they are too large for one object. `coppice package publish` writes it.
                    type: object
                    required: [parts]
                    properties:
                      parts:
                        description: >-
                          The names of the PackageParts, in order. The Package is not used until all of them exist.
                        type: array
                        minItems: 1
                        maxItems: 128
                        items: {type: string}
                      definitions:
                        description: The package's CRDs, so that they are known without reading the parts.
                        type: array
                        items:
                          type: object
                          properties:
                            name: {type: string, description: The name of the CRD.}
                            versions:
                              description: The API versions of the CRD that the package serves.
                              type: array
                              items: {type: string}
                  shared:
                    description: >-
                      If set, one controller serves the whole cluster, and the objects may be of any kind. Only a
                      cluster administrator may create such a Package. Otherwise each install gets its own controller.
                    type: object
                    required: [namespace]
                    properties:
                      namespace:
                        description: The namespace in which the controller runs. No team may own it.
                        type: string
                        maxLength: 63
                        pattern: *label
              status:
                description: Whether the package is valid and what state its CRDs are in, as Coppice last observed.
                type: object
                default: {observedGeneration: -1}
                properties:
                  observedGeneration: &observed
                    description: >-
                      The metadata.generation that this status describes. It is -1 until Coppice has seen the object.
                    type: integer
                    format: int64
                  definitions:
                    description: The state of each of the package's CRDs in the cluster.
                    type: array
                    items:
                      type: object
                      required: [name, state, message]
                      properties:
                        name: {type: string, description: The name of the CRD.}
                        state:
                          description: >-
                            Absent if the CRD does not exist, Foreign if Coppice did not create it, or Claimed if an
                            install uses it. An unclaimed CRD is Kept if something prevents its deletion, and otherwise
                            Removing.
                          type: string
                          enum: [Absent, Foreign, Claimed, Kept, Removing]
                        message: {type: string, description: Explains why the CRD is in that state.}
                  conditions:
                    description: >-
                      Ready is true if namespaces can install the package. Blocked names every obstacle to an upgrade
                      to this version. Serving describes the controller of a shared package.
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [type]
                    items: &condition
                      type: object
                      required: [type, status, reason, message, lastTransitionTime]
                      properties:
                        type:
                          description: The type of the condition, in CamelCase.
                          type: string
                        status:
                          description: Whether the condition holds.
                          type: string
                          enum: ["True", "False", Unknown]
                        reason:
                          description: A CamelCase identifier for the cause, for programs to match on.
                          type: string
                        message:
                          description: An explanation for people. For a problem, it names the cause and the fix.
                          type: string
                        lastTransitionTime:
                          description: When the condition's status or reason last changed.
                          type: string
                          format: date-time
                        observedGeneration:
                          description: The metadata.generation that the condition was computed from.
                          type: integer
                          format: int64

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
        additionalPrinterColumns:
          - *package
          - *version
          - *ready
          - *reason
          - {name: Served-By, type: string, jsonPath: .status.servedBy.version, priority: 1}
          - {name: Available, type: string, jsonPath: '.status.conditions[?(@.type=="Available")].status', priority: 1}
          - *age
        schema:
          openAPIV3Schema:
            description: >-
              A PackageInstall lets its namespace and all descendants use the kinds of a Package. Unless the package is
              shared, it also runs the package's controller in its namespace.
            type: object
            required: [spec]
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              # Each claim repeats the name, and a CRD's annotations must hold them all.
              metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
              spec:
                description: The package and the version to install.
                type: object
                required: [package, version]
                x-kubernetes-validations:
                  - {rule: self.__package__ == oldSelf.__package__, message: an install cannot change its package; create another}
                properties:
                  package:
                    description: The name of the package, as in the Package's spec.package. It cannot be changed.
                    type: string
                    maxLength: 63
                    pattern: *label
                  version:
                    description: >-
                      The exact version to install, with or without a leading v. Change it to upgrade. For a shared
                      package, an administrator decides which version serves.
                    type: string
                    maxLength: 64
                    pattern: '^v?[0-9]+\.[0-9]+\.[0-9]+(-[-.a-z0-9]+)?$'
                  paused:
                    description: >-
                      If true, Coppice keeps the Deployments of the install's own controller at zero replicas. A shared
                      controller is never paused.
                    type: boolean
              status:
                description: What is installed in the namespace, as Coppice last observed it.
                type: object
                default: {observedGeneration: -1}
                properties:
                  observedGeneration: *observed
                  installed:
                    description: >-
                      What the install currently holds. It stays if the Package is deleted, if its selector stops
                      matching, or if a change of version is rejected.
                    type: object
                    properties:
                      package:
                        description: The name of the installed Package object, in the form PACKAGE.VERSION.
                        type: string
                      digest:
                        description: >-
                          A digest of the Package, which tells it from one that is later published under the same name.
                        type: string
                      definitions:
                        description: The CRDs that the install uses.
                        type: array
                        items:
                          type: object
                          properties:
                            name: {type: string, description: The name of the CRD.}
                            versions:
                              description: >-
                                The API versions of the CRD that the package serves. Another install's upgrade cannot
                                stop serving them.
                              type: array
                              items: {type: string}
                      objects:
                        description: The objects of the package's controller in this namespace, each as Kind/name.
                        type: array
                        items: {type: string}
                  servedBy:
                    description: The controller that serves the install, if the package is shared.
                    type: object
                    properties:
                      version:
                        description: The controller's version, which may differ from spec.version.
                        type: string
                      namespace: {type: string, description: The namespace in which the controller runs.}
                  conditions:
                    description: >-
                      Ready is true once the CRDs are served and the access and the controller's objects exist. While it
                      is false, Reconciling or Stalled is true. Available says whether the controller's Deployments are.
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [type]
                    items: *condition

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: packageparts.coppice.dev
  spec:
    group: coppice.dev
    scope: Cluster
    names: {kind: PackagePart, listKind: PackagePartList, plural: packageparts, singular: packagepart}
    versions:
      - name: v1alpha1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            description: >-
              A PackagePart holds a piece of a Package that is too large for one object. Its name ends in a digest of
              its data.
            type: object
            required: [spec]
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              metadata: {type: object}
              spec:
                description: The piece, which cannot be changed.
                type: object
                required: [data]
                x-kubernetes-validations:
                  - {rule: self == oldSelf, message: a PackagePart cannot be changed}
                properties:
                  data:
                    description: A piece of the gzipped JSON list of the Package's manifests, in base64.
                    type: string
                    maxLength: 262144
