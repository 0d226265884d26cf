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
          - {name: Isolation, type: string, jsonPath: .status.isolation, priority: 1}
          - &ready {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
          - &reason {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
          - &age {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        schema:
          openAPIV3Schema:
            description: >-
              A Tenant gives a team the subtree under one root namespace. It names the team's owners, and sets the
              limits that apply in every namespace of that subtree.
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
                description: >-
                  The tenant's root namespace, owners, quotas and guardrails. The guardrails of every enclosing tenant
                  apply as well.
                type: object
                default: {}
                properties:
                  root:
                    description: >-
                      The name of the root namespace, which Coppice creates. It defaults to the Tenant's name, and
                      cannot be changed.
                    type: string
                    maxLength: 63
                    pattern: &label '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                  adoptRoot:
                    description: >-
                      If true, an existing namespace may become the root, together with its subtree. Coppice never takes
                      a namespace from another tenant.
                    type: boolean
                  parent:
                    description: >-
                      The name of the Tenant that this one is nested in. Coppice places the root under the parent's
                      root, so the parent's owners, objects, guardrails and quotas apply here too.
                    type: string
                    maxLength: 63
                    pattern: *label
                  deletionPolicy:
                    description: >-
                      What happens to the namespaces when the Tenant is deleted. Retain, the default, keeps them with
                      their restrictions and removes the tenant's RoleBindings; Delete deletes them.
                    type: string
                    enum: [Retain, Delete]
                  preventDeletion:
                    description: >-
                      If true, admission denies the deletion of this Tenant. It does not prevent the deletion of the
                      Tenant CRD.
                    type: boolean
                  cordoned:
                    description: >-
                      If true, the team cannot create, change or delete anything in this tenant or in those nested in
                      it. Running workloads continue.
                    type: boolean
                  retired:
                    description: >-
                      If true, Coppice does not recreate the root namespace once it is gone. The command coppice move
                      sets it on the Tenant that stays in the source cluster.
                    type: boolean
                  forceTenantPrefix:
                    description: If true, the name of each new namespace must begin with the Tenant's name and a dash.
                    type: boolean
                  isolation:
                    description: >-
                      How far the tenant is kept from the nodes and from other teams. Baseline keeps Pods off the node,
                      and gives each hostname and volume to one tenant. Strict also restricts Pods, node ports,
                      resources and incoming traffic. If the field is absent, the controller's --default-isolation
                      applies. The level is never lower than that of an enclosing tenant.
                    type: string
                    enum: &levels [None, Baseline, Strict]
                  enforceVolumeOwnership:
                    description: >-
                      If true, the tenant's claims get no PersistentVolume that belongs to another tenant, and no other
                      claim gets one of its own. Baseline and Strict imply it.
                    type: boolean
                  owners:
                    description: >-
                      The users, groups and service accounts that own the tenant. An owner may create namespaces and
                      nested Tenants in it, and holds its clusterRoles in every namespace.
                    type: array
                    items:
                      type: object
                      required: [kind, name]
                      properties:
                        kind: &kind
                          description: The kind of RBAC subject.
                          type: string
                          enum: [User, Group, ServiceAccount]
                        name: &owner
                          description: >-
                            The name of the user or group. For a service account, write
                            system:serviceaccount:NAMESPACE:NAME.
                          type: string
                        clusterRoles: &roles
                          description: >-
                            The ClusterRoles that Coppice binds to the owner in every namespace of the tenant. A list
                            replaces the default, which is admin and coppice-namespace-deleter.
                          type: array
                          default: [admin, coppice-namespace-deleter]
                          items: {type: string, pattern: &role '^[^/%]+$'}
                  permissions:
                    description: Selects further owners from the cluster's TenantOwners.
                    type: object
                    properties:
                      matchOwners:
                        description: >-
                          Label selectors for TenantOwners. A TenantOwner that matches any of them owns the tenant, but
                          one without labels never matches.
                        type: array
                        items:
                          type: object
                          x-kubernetes-map-type: atomic
                          properties: &selector
                            matchLabels:
                              description: Labels that an object must have, each with exactly this value.
                              type: object
                              additionalProperties: {type: string}
                            matchExpressions:
                              description: Label requirements that an object must all meet, in addition to matchLabels.
                              type: array
                              items: &requirement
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
                  additionalRoleBindings:
                    description: >-
                      Roles for subjects who are not owners. Coppice creates a RoleBinding for each subject and role in
                      every namespace of the tenant.
                    type: array
                    items: &binding
                      type: object
                      required: [clusterRoleName, subjects]
                      properties:
                        clusterRoleName: {type: string, pattern: *role, description: The name of the ClusterRole to bind.}
                        subjects:
                          description: The subjects that get the role, written as in a RoleBinding.
                          type: array
                          minItems: 1
                          items:
                            type: object
                            required: [kind, name]
                            properties:
                              apiGroup:
                                description: >-
                                  Accepted so that a subject can be copied from a RoleBinding. Coppice ignores it.
                                type: string
                              kind: *kind
                              name:
                                description: >-
                                  The name of the user, group or service account. A service account's namespace goes in
                                  the field namespace.
                                type: string
                                minLength: 1
                              namespace:
                                description: >-
                                  The namespace of a service account. It is required for that kind, and ignored for the
                                  others.
                                type: string
                        labels:
                          description: Labels to set on the RoleBindings.
                          type: object
                          additionalProperties: {type: string}
                        annotations:
                          description: Annotations to set on the RoleBindings.
                          type: object
                          additionalProperties: {type: string}
                  namespaceOptions:
                    description: >-
                      Limits the number of the tenant's namespaces, and controls their labels and annotations.
                    type: object
                    properties:
                      quota:
                        description: >-
                          The maximum number of namespaces, counting the root, terminating namespaces and those of
                          nested tenants. Lowering it deletes nothing, and without it there is no limit.
                        type: integer
                        format: int32
                        minimum: 1
                        maximum: 2147483647
                      additionalMetadata:
                        description: >-
                          Labels and annotations that Coppice sets on every namespace of the tenant. Nobody can edit
                          them on the Namespace.
                        type: object
                        properties:
                          labels:
                            description: Labels to set on every namespace of the tenant.
                            type: object
                            additionalProperties: {type: string}
                          annotations:
                            description: Annotations to set on every namespace of the tenant.
                            type: object
                            additionalProperties: {type: string}
                      additionalMetadataList:
                        description: >-
                          Labels and annotations that Coppice sets on the namespaces that each entry selects. If a key
                          is set twice, additionalMetadata wins over this list, and an earlier entry over a later one.
                        type: array
                        items:
                          type: object
                          properties:
                            namespaceSelector:
                              description: >-
                                Selects among the tenant's namespaces by label, and selects all of them if it is empty.
                                It sees the label coppice.dev/tenant, but no other label that a tenant sets.
                              type: object
                              x-kubernetes-map-type: atomic
                              properties: *selector
                            labels:
                              description: >-
                                Labels to set on the selected namespaces. In a value, Coppice replaces tenant.name or
                                namespace in double braces with that name.
                              type: object
                              additionalProperties: {type: string}
                            annotations:
                              description: >-
                                Annotations to set on the selected namespaces. In a value, Coppice replaces tenant.name
                                or namespace in double braces with that name.
                              type: object
                              additionalProperties: {type: string}
                      requiredMetadata:
                        description: >-
                          Labels and annotations that a new namespace must have, and that the team cannot remove later.
                          Namespaces that a tenant administrator creates are not checked.
                        type: object
                        properties:
                          labels:
                            description: >-
                              Maps each required label key to an RE2 expression that its value must match. The
                              expression is not anchored.
                            type: object
                            maxProperties: 64
                            additionalProperties: &regex
                              type: string
                              maxLength: 1024
                              # The server compiles it, so it is judged by the engine that will run it.
                              x-kubernetes-validations: &compiles
                                - {rule: "''.matches(self) == ''.matches(self)", message: must be a regular expression}
                          annotations:
                            description: >-
                              Maps each required annotation key to an RE2 expression that its value must match. The
                              expression is not anchored.
                            type: object
                            maxProperties: 64
                            additionalProperties: *regex
                      forbiddenLabels:
                        description: >-
                          Label keys that the team may not add to a Namespace or change there. The team may still remove
                          them.
                        type: object
                        properties: &denied
                          denied:
                            description: The keys that are forbidden, compared exactly.
                            type: array
                            items: {type: string}
                          deniedRegex:
                            description: >-
                              An RE2 expression that forbids every key it matches, in addition to those in denied. It is
                              not anchored.
                            type: string
                            maxLength: 1024
                            x-kubernetes-validations: *compiles
                      forbiddenAnnotations:
                        description: >-
                          Annotation keys that the team may not add to a Namespace or change there. The team may still
                          remove them.
                        type: object
                        properties: *denied
                  resourceQuotas:
                    description: Resource quotas for the tenant's namespaces.
                    type: object
                    properties:
                      scope:
                        description: >-
                          With Tenant, the default, all namespaces share each limit through a HierarchicalResourceQuota
                          in the root. With Namespace, each namespace gets its own ResourceQuota with the full limit.
                        type: string
                        enum: [Tenant, Namespace]
                      items:
                        description: ResourceQuota specs. Coppice creates one quota for each.
                        type: array
                        maxItems: 64
                        items: &spec {type: object, x-kubernetes-preserve-unknown-fields: true}
                  limitRanges:
                    description: >-
                      LimitRanges that Coppice keeps in every namespace of the tenant. The team cannot edit or delete
                      them.
                    type: object
                    properties:
                      items:
                        description: LimitRange specs. Coppice creates one LimitRange for each, in every namespace.
                        type: array
                        maxItems: 64
                        items: *spec
                  networkPolicies:
                    description: >-
                      NetworkPolicies that Coppice keeps in every namespace of the tenant. The team cannot edit or
                      delete them, but below the isolation level Strict can allow more traffic with policies of its own.
                    type: object
                    properties:
                      items:
                        description: >-
                          NetworkPolicy specs. Coppice creates one NetworkPolicy for each, in every namespace.
                        type: array
                        maxItems: 64
                        items: *spec
                  objects:
                    description: >-
                      Objects that Coppice keeps in the tenant's namespaces, or once for the tenant. The team cannot
                      edit or delete them. Coppice deletes an object when its entry is removed.
                    type: array
                    maxItems: 64
                    items:
                      type: object
                      properties:
                        namespaceSelector:
                          description: >-
                            Selects among the tenant's namespaces by label, and selects all of them if it is empty.
                          type: object
                          x-kubernetes-map-type: atomic
                          properties: *selector
                        scope:
                          description: >-
                            With Namespace, the default, each selected namespace gets the object. With Tenant it exists
                            once, where its manifest says, and a list item that has namespace in double braces is
                            repeated for each selected namespace. Only a tenant administrator may set Tenant.
                          type: string
                          enum: [Namespace, Tenant]
                        manifest:
                          description: >-
                            The object. In a string value, Coppice replaces tenant.name or namespace in double braces
                            with that name. An entry has either this field or copyFrom.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        copyFrom:
                          description: >-
                            An object in any namespace, which Coppice copies to the selected namespaces and keeps up to
                            date. Only a tenant administrator who may read it may set this.
                          type: object
                          required: [apiVersion, kind, namespace, name]
                          properties:
                            apiVersion: {type: string, description: The apiVersion of the source.}
                            kind: {type: string, description: The kind of the source.}
                            namespace:
                              description: The namespace of the source, which may have tenant.name in double braces.
                              type: string
                            name:
                              description: The name of the source, which may have tenant.name in double braces.
                              type: string
                        labels:
                          description: Labels to add to the object. Their values are filled in as in a manifest.
                          type: object
                          additionalProperties: {type: string}
                        annotations:
                          description: Annotations to add to the object. Their values are filled in as in a manifest.
                          type: object
                          additionalProperties: {type: string}
                  containerRegistries:
                    description: >-
                      The registries that Pods may pull images from, where an image that names no registry counts as
                      docker.io. An entry may have a path, as in ghcr.io/acme, or begin with an asterisk for one DNS
                      label. If the field is absent every registry is allowed, and if it is empty none is.
                    type: object
                    properties: &allowed
                      allowed: &names
                        description: The values that are allowed.
                        type: array
                        items: {type: string}
                      allowedRegex: &expression
                        description: >-
                          An RE2 expression that allows every value it matches, in addition to those in allowed. It is
                          not anchored, so use ^ and $ to match a whole value.
                        type: string
                        maxLength: 1024
                        x-kubernetes-validations: *compiles
                  imagePullPolicies:
                    description: >-
                      The pull policies that containers and image volumes may use. An empty list allows all of them.
                    type: array
                    items: {type: string, enum: [Always, Never, IfNotPresent]}
                  nodeSelector:
                    description: >-
                      Labels that every Pod must have in its own nodeSelector. Coppice adds them if
                      podOptions.addNodeSelector is true. If any are given, a Pod may not set nodeName.
                    type: object
                    additionalProperties: {type: string}
                  tolerations:
                    description: >-
                      The keys of the taints that Pods may tolerate, besides those that begin with node.kubernetes.io/.
                      An entry KEY=VALUE allows one value of a key, with the operator Equal, and an asterisk allows
                      every toleration. If the field is absent, the isolation level decides.
                    type: object
                    properties: *allowed
                  storageClasses:
                    description: >-
                      The StorageClasses that PersistentVolumeClaims may use. If the field is present, every claim must
                      name an allowed class.
                    type: object
                    properties: &classes
                      allowed: *names
                      allowedRegex: *expression
                      matchLabels:
                        description: Also allows the classes that have these labels and meet matchExpressions.
                        type: object
                        additionalProperties: {type: string}
                      matchExpressions:
                        description: Also allows the classes that meet these requirements and have matchLabels.
                        type: array
                        items: *requirement
                      default:
                        description: The class that Coppice fills in where a new object names none. It is allowed too.
                        type: string
                        maxLength: 253
                        pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
                  priorityClasses:
                    description: >-
                      The PriorityClasses that Pods may use. A Pod that names no class is allowed, unless there is a
                      default. If the field is absent so is every class, except that isolation denies the system classes.
                    type: object
                    properties: *classes
                  runtimeClasses:
                    description: >-
                      The RuntimeClasses that Pods may use. A Pod that names no class is allowed, unless there is a
                      default. If the field is absent, every class is allowed.
                    type: object
                    properties: *classes
                  podOptions:
                    description: What Coppice adds to each new Pod of the tenant, at admission.
                    type: object
                    properties:
                      additionalMetadata:
                        description: Labels and annotations to set on each Pod, in place of any with the same key.
                        type: object
                        properties: &added
                          labels:
                            description: >-
                              The labels. In a value, Coppice replaces tenant.name or namespace in double braces with
                              that name.
                            type: object
                            maxProperties: 64
                            additionalProperties: {type: string}
                          annotations:
                            description: The annotations. Their values are filled in as those of the labels are.
                            type: object
                            maxProperties: 64
                            additionalProperties: {type: string}
                      addNodeSelector:
                        description: If true, each Pod gets the entries of spec.nodeSelector that it lacks.
                        type: boolean
                      additionalTolerations:
                        description: Tolerations to add to each Pod. They are allowed too.
                        type: array
                        maxItems: 32
                        items:
                          type: object
                          required: [key]
                          properties:
                            key: {type: string, description: The key of the taint.}
                            operator:
                              description: Whether the taint must have the value, which is the default, or only exist.
                              type: string
                              enum: [Equal, Exists]
                            value: {type: string, description: The value of the taint.}
                            effect:
                              description: The effect of the taint. Without it, every effect is tolerated.
                              type: string
                              enum: [NoSchedule, PreferNoSchedule, NoExecute]
                            tolerationSeconds:
                              description: How long a Pod stays on a node after the node gets a NoExecute taint.
                              type: integer
                              format: int64
                  gatewayOptions:
                    description: Limits the classes of the tenant's Gateways.
                    type: object
                    properties:
                      allowedClasses:
                        description: The GatewayClasses that Gateways may use. If the field is absent, all are allowed.
                        type: object
                        properties: *classes
                  ingressOptions:
                    description: >-
                      Limits the classes of the tenant's Ingresses, and the hostnames of its Ingresses, Gateways and
                      routes.
                    type: object
                    properties:
                      allowedClasses:
                        description: >-
                          The IngressClasses that Ingresses may use. If the field is present, every Ingress must name an
                          allowed class.
                        type: object
                        properties: *classes
                      hostnameCollisionScope:
                        description: >-
                          Where the tenant's Ingresses and routes may not take a host and path that another object
                          serves already. Tenant includes the nested tenants. The default is Disabled.
                        type: string
                        enum: [Disabled, Namespace, Tenant, Cluster]
                      allowedHostnames:
                        description: >-
                          The hosts that Ingresses, Gateways and routes may have. An entry may begin with an asterisk,
                          which stands for one DNS label. If the field is present, what would serve any host is denied,
                          such as a defaultBackend or an HTTP listener without a hostname.
                        type: object
                        properties: *allowed
                      allowWildcardHostnames:
                        description: >-
                          If true, a host may begin with an asterisk, provided that it passes allowedHostnames as
                          written. By default every tenant denies wildcard hosts.
                        type: boolean
                  serviceOptions:
                    description: Limits the types, external IPs, labels and annotations of the tenant's Services.
                    type: object
                    properties:
                      allowedServices:
                        description: >-
                          The Service types that the team may use. A type is allowed unless it is set to false, and
                          ClusterIP is always allowed.
                        type: object
                        properties:
                          nodePort:
                            description: >-
                              If false, Services of type NodePort are denied. A LoadBalancer still gets node ports.
                            type: boolean
                          externalName:
                            description: If false, Services of type ExternalName are denied.
                            type: boolean
                          loadBalancer:
                            description: If false, Services of type LoadBalancer are denied.
                            type: boolean
                      externalIPs:
                        description: >-
                          Limits the addresses in a Service's spec.externalIPs. If the field is absent, every address is
                          allowed without isolation, and none with it.
                        type: object
                        required: [allowed]
                        properties:
                          allowed:
                            description: >-
                              The IPv4 or IPv6 addresses and CIDR ranges that are allowed. An empty list allows none.
                            type: array
                            maxItems: 256
                            items:
                              type: string
                              maxLength: 64
                              x-kubernetes-validations:
                                - {rule: isIP(self) || isCIDR(self), message: must be an IP address or a CIDR range}
                      forbiddenLabels:
                        description: Label keys that the team may not add to a Service or change there.
                        type: object
                        properties: *denied
                      forbiddenAnnotations:
                        description: Annotation keys that the team may not add to a Service or change there.
                        type: object
                        properties: *denied
                      additionalMetadata:
                        description: Labels and annotations to set on each Service, in place of any with the same key.
                        type: object
                        properties: *added
                  rules:
                    description: >-
                      What holds in selected namespaces, or for some callers. For each value, the last rule that allows
                      or denies it decides. If none does and some rule allows other values, it is refused. Each
                      enclosing tenant's rules are judged separately, and all must admit the request.
                    type: array
                    maxItems: 64
                    items:
                      type: object
                      properties:
                        namespaceSelector:
                          description: >-
                            Selects among the tenant's namespaces by label, and selects all of them if it is empty. The
                            team cannot change a label that a rule selects by.
                          type: object
                          x-kubernetes-map-type: atomic
                          properties: *selector
                        audience:
                          description: The callers that enforce applies to. An empty list is everyone.
                          type: array
                          maxItems: 32
                          items:
                            type: object
                            required: [kind, name]
                            properties:
                              kind:
                                description: How to read the name.
                                type: string
                                enum: [User, Group, ServiceAccount, Custom]
                              name:
                                description: >-
                                  The user or group, system:serviceaccount:NAMESPACE:NAME, or for Custom one of Team,
                                  TenantOwner, Administrator and Controller. CapsuleUser is another name for Team.
                                type: string
                                minLength: 1
                        permissions:
                          description: Roles in the selected namespaces.
                          type: object
                          properties:
                            bindings:
                              description: The roles, written as in additionalRoleBindings.
                              type: array
                              maxItems: 32
                              items: *binding
                        quota:
                          description: >-
                            Resource quotas. Without a namespaceSelector the tenant's namespaces share each limit, and
                            with one each selected namespace gets the full limit.
                          type: array
                          maxItems: 16
                          items:
                            type: object
                            required: [name, hard]
                            properties:
                              name:
                                description: A name that no other quota of these rules has.
                                type: string
                                maxLength: 63
                                pattern: *label
                              hard:
                                description: The limits, as in a ResourceQuota.
                                type: object
                                minProperties: 1
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  pattern: &amount '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,4})?$'
                              scopes:
                                description: The scopes, as in a ResourceQuota.
                                type: array
                                items: {type: string}
                              scopeSelector:
                                description: Selects Pods by scope, as in a ResourceQuota.
                                type: object
                                properties:
                                  matchExpressions:
                                    description: The requirements, all of which must hold.
                                    type: array
                                    items:
                                      type: object
                                      required: [scopeName, operator]
                                      properties:
                                        scopeName: {type: string, description: The name of the scope.}
                                        operator:
                                          description: How the scope is compared with the values.
                                          type: string
                                          enum: [In, NotIn, Exists, DoesNotExist]
                                        values:
                                          description: The values for In and NotIn.
                                          type: array
                                          items: {type: string}
                        enforce:
                          description: What admission allows, denies, audits and fills in.
                          type: object
                          properties:
                            action:
                              description: >-
                                What becomes of a value that this block matches. The default is deny. With audit the
                                caller gets a warning, and nothing is refused or filled in.
                              type: string
                              enum: [allow, deny, audit]
                            workloads:
                              description: The part for Pods.
                              type: object
                              properties:
                                targets:
                                  description: >-
                                    The parts of a Pod that registries and resources apply to, where pod is the Pod's
                                    own resources. An empty list is all of them.
                                  type: array
                                  items:
                                    type: string
                                    enum: [pod, pod/containers, pod/initcontainers, pod/ephemeralcontainers, pod/volumes]
                                registries:
                                  description: >-
                                    Matches whole image references, both as written and in full, as in
                                    docker.io/library/nginx:latest.
                                  type: array
                                  maxItems: 32
                                  items:
                                    type: object
                                    properties:
                                      exact: &exact
                                        description: Values that match as they are.
                                        type: array
                                        maxItems: 128
                                        items: {type: string, maxLength: 1024}
                                      exp: &exp
                                        description: An RE2 expression for further values. It is not anchored.
                                        type: string
                                        maxLength: 1024
                                      negate: &negate
                                        description: If true, matches what neither exact nor exp does.
                                        type: boolean
                                      policy:
                                        description: >-
                                          The pull policies that an image may have if this entry allows it. An empty
                                          list is all of them.
                                        type: array
                                        items: {type: string, enum: [Always, Never, IfNotPresent]}
                                qosClasses:
                                  description: Matches Pods of these QoS classes.
                                  type: array
                                  items: {type: string, enum: [Guaranteed, Burstable, BestEffort]}
                                schedulers:
                                  description: Matches schedulerName, which is default-scheduler if a Pod sets none.
                                  type: array
                                  maxItems: 32
                                  items: &matcher
                                    type: object
                                    properties: {exact: *exact, exp: *exp, negate: *negate}
                                resources:
                                  description: Sets requests and limits when a Pod is created, and then checks them.
                                  type: object
                                  properties:
                                    requests:
                                      description: The policy for each request, by the resource's name.
                                      type: object
                                      maxProperties: 16
                                      additionalProperties:
                                        type: object
                                        required: [policy]
                                        properties:
                                          policy:
                                            description: >-
                                              Default fills in the value, Remove removes the request, and Preserve
                                              cancels what earlier rules say.
                                            type: string
                                            enum: [Preserve, Default, Remove]
                                          value:
                                            description: The amount for Default.
                                            x-kubernetes-int-or-string: true
                                            pattern: *amount
                                    limits:
                                      description: The policy for each limit, by the resource's name.
                                      type: object
                                      maxProperties: 16
                                      additionalProperties:
                                        type: object
                                        required: [policy]
                                        properties:
                                          policy:
                                            description: >-
                                              As for requests. MatchRequest sets the limit to the request. Ratio fills
                                              in the request times the value, which is also the most that it may be.
                                            type: string
                                            enum: [Preserve, Default, Remove, MatchRequest, Ratio]
                                          value:
                                            description: The amount for Default, or the factor for Ratio, such as "1.5".
                                            x-kubernetes-int-or-string: true
                                            pattern: *amount
                            services:
                              description: The part for Services.
                              type: object
                              properties:
                                types:
                                  description: Matches Services of these types.
                                  type: array
                                  items: {type: string, enum: [ClusterIP, NodePort, LoadBalancer, ExternalName]}
                                loadBalancers:
                                  description: Matches loadBalancerIP and loadBalancerSourceRanges.
                                  type: object
                                  properties:
                                    cidrs:
                                      description: >-
                                        IP addresses and CIDR ranges. An allow matches what lies inside one, and a deny
                                        or an audit whatever overlaps one.
                                      type: array
                                      maxItems: 64
                                      items: {type: string, maxLength: 64}
                                nodePorts:
                                  description: Matches node ports, also those of a LoadBalancer.
                                  type: object
                                  properties:
                                    ports:
                                      description: Ranges of ports.
                                      type: array
                                      maxItems: 64
                                      items:
                                        type: object
                                        required: [from, to]
                                        properties:
                                          from: {type: integer, minimum: 1, maximum: 65535, description: The first port.}
                                          to: {type: integer, minimum: 1, maximum: 65535, description: The last port.}
                                externalNames:
                                  description: Matches Services of type ExternalName.
                                  type: object
                                  properties:
                                    hostnames:
                                      description: Matches spec.externalName, without a final dot.
                                      type: array
                                      maxItems: 32
                                      items: *matcher
                            ingress:
                              description: The part for the hosts that the tenant serves.
                              type: object
                              properties:
                                types:
                                  description: The kinds that hostnames applies to. An empty list is all of them.
                                  type: array
                                  items:
                                    type: string
                                    enum: [Ingress, Route, Gateway, ListenerSet, HTTPRoute, GRPCRoute, TLSRoute]
                                hostnames:
                                  description: >-
                                    Matches each host. Under allow or deny, an object that would serve any host is
                                    refused.
                                  type: array
                                  maxItems: 32
                                  items: *matcher
                            metadata:
                              description: The parts for the labels and annotations of any kind.
                              type: array
                              maxItems: 32
                              items:
                                type: object
                                required: [kinds]
                                properties:
                                  apiGroups:
                                    description: >-
                                      The API groups, where an asterisk is all and v1 is the core group, which is the
                                      default. A version is ignored, so apps/v1 covers every version of apps.
                                    type: array
                                    maxItems: 16
                                    items: {type: string}
                                  kinds:
                                    description: The kinds. An asterisk is every namespaced kind but Event.
                                    type: array
                                    minItems: 1
                                    maxItems: 32
                                    items: {type: string}
                                  labels:
                                    description: >-
                                      The rules for labels. A key that is no label key is an RE2 expression for whole
                                      keys, in which an asterisk after a letter, a digit or a slash is any text.
                                    type: object
                                    maxProperties: 32
                                    additionalProperties: &key
                                      type: object
                                      properties:
                                        required:
                                          description: If true, under allow, an object must have the key.
                                          type: boolean
                                        values:
                                          description: Matches the value. A key with no field at all matches every value.
                                          type: array
                                          maxItems: 32
                                          items: *matcher
                                        default:
                                          description: >-
                                            The value to fill in if a new object lacks the key. Coppice replaces
                                            tenant.name or namespace in double braces with that name.
                                          type: string
                                        managed:
                                          description: The value that the key always has, filled in as default is.
                                          type: string
                                  annotations:
                                    description: The rules for annotations, written as those for labels.
                                    type: object
                                    maxProperties: 32
                                    additionalProperties: *key
              status:
                description: The tenant's state, namespaces and owners, as Coppice last observed them.
                type: object
                # Until Coppice has seen the object, tools that follow kstatus take it to be in progress.
                default: {observedGeneration: -1}
                properties:
                  observedGeneration: &observed
                    description: >-
                      The metadata.generation that this status describes. It is -1 until Coppice has seen the object.
                    type: integer
                    format: int64
                  state:
                    description: >-
                      Terminating while the Tenant is being deleted, Cordoned if it or an enclosing tenant is cordoned,
                      and otherwise Active.
                    type: string
                    enum: [Active, Cordoned, Terminating]
                  isolation:
                    description: The level that holds, given the controller's default and the enclosing tenants.
                    type: string
                    enum: *levels
                  root: {type: string, description: The name of the root namespace.}
                  size: {type: integer, description: The number of namespaces in status.namespaces.}
                  namespaces:
                    description: >-
                      The names of all namespaces in the subtree, sorted. It includes the root, terminating namespaces
                      and those of nested tenants.
                    type: array
                    items: {type: string}
                  owners:
                    description: >-
                      The subjects from spec.owners and from the TenantOwners that apply, sorted by kind and name.
                    type: array
                    items:
                      type: object
                      properties:
                        kind:
                          description: The kind of RBAC subject, which is User, Group or ServiceAccount.
                          type: string
                        name:
                          description: >-
                            The subject's name. A service account appears as system:serviceaccount:NAMESPACE:NAME.
                          type: string
                        clusterRoles:
                          description: The ClusterRoles that the owner holds in every namespace of the tenant.
                          type: array
                          items: {type: string}
                  objectKinds:
                    description: >-
                      The kinds that spec.objects has ever had, as Kind or Kind.group. Coppice looks among them for
                      objects to remove.
                    type: array
                    items: {type: string}
                  reservations:
                    description: >-
                      Namespaces that admission has counted against namespaceOptions.quota and that may not exist yet. A
                      reservation that is not used expires after 35 seconds.
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string, description: The name of the namespace that was admitted.}
                        revision:
                          description: >-
                            The Tenant's resourceVersion when the reservation was made, which tells a retry from the
                            first attempt.
                          type: integer
                          format: int64
                  conditions:
                    description: >-
                      Ready is true once the root namespace has its restrictions and the owners have their permissions.
                      While Ready is false, Reconciling or Stalled is true. MissingReferences and IneffectiveSettings
                      are present while the spec names something that does not exist or can never match.
                      ObjectsFailed is present while an object of spec.objects cannot be made.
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
            description: >-
              A TenantOwner makes a subject an owner of each Tenant whose permissions.matchOwners selects it, and of the
              Tenant that its label coppice.dev/tenant names.
            type: object
            required: [spec]
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              metadata: {type: object}
              spec:
                description: The subject, and the roles that it holds in each tenant that it owns through this object.
                type: object
                properties:
                  kind:
                    description: >-
                      The kind of RBAC subject, which must be User, Group or ServiceAccount. With any other value the
                      TenantOwner owns nothing.
                    type: string
                  name: *owner
                  clusterRoles: *roles
              status:
                description: The tenants that the subject owns, as Coppice last observed them.
                type: object
                default: {observedGeneration: -1}
                properties:
                  observedGeneration: *observed
                  tenants:
                    description: >-
                      The names of all Tenants that the subject owns, sorted. It includes those that name the subject in
                      spec.owners or through another TenantOwner.
                    type: array
                    items: {type: string}
                  conditions:
                    description: >-
                      Ready is true if the spec names a valid subject. Otherwise Ready is false and Stalled is true,
                      with the reason IncompleteSubject.
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [type]
                    items: *condition

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: selfsubjectnamespacereviews.coppice.dev
  spec:
    group: coppice.dev
    scope: Cluster
    names:
      kind: SelfSubjectNamespaceReview
      listKind: SelfSubjectNamespaceReviewList
      plural: selfsubjectnamespacereviews
      singular: selfsubjectnamespacereview
    versions:
      - name: v1alpha1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            description: >-
              A SelfSubjectNamespaceReview tells callers which namespaces are theirs. Create one named self as a dry
              run, and Coppice fills in the status of the answer. None is stored.
            type: object
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              # With one name, nobody can fill etcd while the webhook is removed.
              metadata: {type: object, properties: {name: {type: string, enum: [self]}}}
              spec:
                description: What the caller wants to know besides their namespaces.
                type: object
                properties:
                  namespace:
                    description: A namespace that may be missing.
                    type: string
                    maxLength: 63
              status:
                description: The answer.
                type: object
                properties:
                  namespaces:
                    description: >-
                      The managed namespaces in which a RoleBinding names the caller or one of their groups.
                    type: array
                    items: {type: string}
                  resourceVersion:
                    description: The latest resourceVersion that Coppice had seen on Namespaces and RoleBindings.
                    type: string
                  missing:
                    description: True if spec.namespace does not exist, and the caller may create namespaces.
                    type: boolean
                  resources:
                    description: The kinds that the HNCConfiguration gives a mode other than Ignore.
                    type: array
                    items:
                      type: object
                      properties:
                        group: {description: "The API group, which is empty for the core group.", type: string}
                        resource: {description: The plural name of the resource., type: string}
                        mode: {description: The propagation mode., type: string}
