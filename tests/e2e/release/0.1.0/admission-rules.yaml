---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-config
  uid: a5d71887-5283-434e-8354-bef1ee4e5993
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - hnc.x-k8s.io
      apiVersions:
      - "*"
      operations:
      - DELETE
      resources:
      - hncconfigurations
      scope: "*"
  validations:
  - expression: has(oldObject.metadata.deletionTimestamp)
    messageExpression: "'cannot delete the HNCConfiguration; remove its entries instead'"
    reason: Forbidden
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  annotations:
    coppice.dev/tuning: "{\"excluded\":[\"coppice-system\",\"hnc-system\",\"kube-node-lease\",\"kube-public\",\"kube-system\"],\"included\":null,\"kinds\":{\"\":[\"configmaps\",\"secrets\"],\"rbac.authorization.k8s.io\":[\"rolebindings\",\"roles\"]},\"managedAnnotations\":[\"^team.example.com/contact$\"],\"managedLabels\":[\"^team.example.com/cost$\"],\"noPropagationLabels\":[[\"stays\",\"true\"]],\"quotaFailurePolicy\":\"Ignore\",\"unpropagatedAnnotations\":[\"local-note\"],\"unpropagatedLabels\":[\"local\"]}"
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 2
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:validations":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"},{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:coppice.dev/tuning":{}}},"f:spec":{"f:matchConstraints":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: coppice-copies
  uid: 7e51ac40-550a-4c07-9359-c73c2f79df23
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - coppice-system
        - hnc-system
        - kube-node-lease
        - kube-public
        - kube-system
      matchLabels:
        hnc.x-k8s.io/included-namespace: "true"
    objectSelector:
      matchExpressions:
      - key: hnc.x-k8s.io/inherited-from
        operator: Exists
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - UPDATE
      - DELETE
      resources:
      - configmaps
      - secrets
      scope: "*"
    - apiGroups:
      - rbac.authorization.k8s.io
      apiVersions:
      - "*"
      operations:
      - UPDATE
      - DELETE
      resources:
      - rolebindings
      - roles
      scope: "*"
  validations:
  - expression: >-
      request.operation != 'UPDATE' ||
      (object.metadata.?labels[?'hnc.x-k8s.io/inherited-from'] == oldObject.metadata.?labels[?'hnc.x-k8s.io/inherited-from'])
    messageExpression: "'cannot modify the label hnc.x-k8s.io/inherited-from'"
    reason: Forbidden
  - expression: >-
      request.operation != 'UPDATE' || (dyn(object).all(k, k in ['metadata',
      'status'] || k in dyn(oldObject) && dyn(object)[k] == dyn(oldObject)[k]) &&
      dyn(oldObject).all(k, k in ['metadata', 'status'] || k in dyn(object)) &&
      object.metadata.?labels.orValue({}).all(k, k in ["local"] || k in
      oldObject.metadata.?labels.orValue({}) && object.metadata.?labels.orValue({})[k] ==
      oldObject.metadata.?labels.orValue({})[k]) && oldObject.metadata.?labels.orValue({}).all(k, k in ["local"] || k
      in object.metadata.?labels.orValue({})) &&
      object.metadata.?annotations.orValue({}).all(k, k in ["kubectl.kubernetes.io/last-applied-configuration","local-note"]
      || k in oldObject.metadata.?annotations.orValue({}) &&
      object.metadata.?annotations.orValue({})[k] == oldObject.metadata.?annotations.orValue({})[k]) &&
      oldObject.metadata.?annotations.orValue({}).all(k, k in
      ["kubectl.kubernetes.io/last-applied-configuration","local-note"] || k in object.metadata.?annotations.orValue({})))
    messageExpression: "'cannot modify object propagated from namespace \"' + oldObject.metadata.?labels[?'hnc.x-k8s.io/inherited-from'].orValue('') + '\"; change it there'"
    reason: Forbidden
  - expression: >-
      request.operation != 'UPDATE' || (object.metadata.?ownerReferences ==
      oldObject.metadata.?ownerReferences || request.userInfo.username ==
      'system:serviceaccount:kube-system:generic-garbage-collector')
    messageExpression: "'cannot modify object propagated from namespace \"' + oldObject.metadata.?labels[?'hnc.x-k8s.io/inherited-from'].orValue('') + '\"; a copy can have no owner'"
    reason: Forbidden
  - expression: >-
      request.operation != 'DELETE' || request.operation == 'DELETE' &&
      (has(namespaceObject.metadata.deletionTimestamp) || has(oldObject.metadata.deletionTimestamp))
      || request.userInfo.username ==
      'system:serviceaccount:kube-system:generic-garbage-collector'
    messageExpression: "'cannot delete object propagated from namespace \"' + oldObject.metadata.?labels[?'hnc.x-k8s.io/inherited-from'].orValue('') + '\"; delete it there'"
    reason: Forbidden
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-futile-edits
  uid: 97df5446-8991-47b5-aa33-464cf76fd272
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - hnc.x-k8s.io
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - hierarchyconfigurations
      scope: "*"
    - apiGroups:
      - hnc.x-k8s.io
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - subnamespaceanchors
      scope: "*"
    - apiGroups:
      - hnc.x-k8s.io
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - hncconfigurations
      scope: "*"
    - apiGroups:
      - hnc.x-k8s.io
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - hierarchicalresourcequotas
      scope: "*"
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - resourcequotas
      scope: "*"
  validations:
  - expression: "!(request.resource.group == 'hnc.x-k8s.io') || !has(object.status) || object.?status == oldObject.?status"
    messageExpression: "'Coppice keeps the status, so this edit will be undone'"
    reason: Forbidden
  - expression: "request.resource.group == 'hnc.x-k8s.io' || !(request.operation == 'DELETE' ? oldObject : object).metadata.name.startsWith('hrq.hnc.x-k8s.io') || object.?spec == oldObject.?spec"
    messageExpression: "'this edit will be undone; change the HierarchicalResourceQuota instead'"
    reason: Forbidden
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"generated\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-generated-quotas
  uid: d7d7a183-2c34-4607-9fd6-ed955e02a1f1
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "!(request.userInfo.username == 'system:apiserver') && (request.operation == 'DELETE' ? oldObject : object).metadata.name.startsWith('hrq.hnc.x-k8s.io')"
    name: generated
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - coppice-system
        - hnc-system
        - kube-node-lease
        - kube-public
        - kube-system
      matchLabels:
        hnc.x-k8s.io/included-namespace: "true"
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - resourcequotas
      - resourcequotas/status
      scope: "*"
  validations:
  - expression: >-
      request.operation == 'DELETE' &&
      (has(namespaceObject.metadata.deletionTimestamp) || has(oldObject.metadata.deletionTimestamp)) ||
      authorizer.group('').resource('resourcequotas').subresource(request.?subResource.orValue('')).check(request.operation.lowerAscii()).allowed()
    messageExpression: "'this ResourceQuota carries out a HierarchicalResourceQuota; only rights in every namespace can touch it'"
    reason: Forbidden
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConstraints":{},"f:validations":{},"f:variables":{"k:{\"name\":\"carrier\"}":{},"k:{\"name\":\"guardrails\"}":{},"k:{\"name\":\"storage_classes\"}":{},"k:{\"name\":\"storage_classesBefore\"}":{},"k:{\"name\":\"storage_classes_rules\"}":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-guardrail-claims
  uid: f8bfd5a1-0f1e-4e39-a1de-b7b6b173afc3
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: coppice.dev/tenant
        operator: Exists
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - persistentvolumeclaims
      - persistentvolumeclaims/status
      scope: "*"
  validations:
  - expression: "variables.storage_classes_rules.all(t, (variables.storage_classes == variables.storage_classesBefore ? [] : variables.storage_classes).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.storage_classesBefore))"
    messageExpression: "variables.storage_classes_rules.map(t, !(variables.storage_classes == variables.storage_classesBefore ? [] : variables.storage_classes).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.storage_classesBefore), [(variables.storage_classes == variables.storage_classesBefore ? [] : variables.storage_classes).filter(v, !(v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.storage_classesBefore))[0]].map(v, 'tenant \"' + t.name + '\" ' + (v == '' ? 'requires a named storage class' : 'does not allow the storage class ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v)) + '; it allows ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  variables:
  - expression: namespaceObject.metadata.?annotations.orValue({})
    name: carrier
  - expression: variables.carrier.filter(k, k.contains('.guardrails.coppice.dev/'))
    name: guardrails
  - expression: "object.spec.?storageClassName.hasValue() && object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'].hasValue() ? [object.spec.?storageClassName.value(), object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'].value()] : [object.spec.?storageClassName.or(object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class']).orValue('')]"
    name: storage_classes
  - expression: "request.operation == 'CREATE' ? [] : (oldObject.spec.?storageClassName.hasValue() && oldObject.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'].hasValue() ? [oldObject.spec.?storageClassName.value(), oldObject.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'].value()] : [oldObject.spec.?storageClassName.or(oldObject.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class']).orValue('')])"
    name: storage_classesBefore
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/storage-classes'), {'name': dyn(k.replace('.guardrails.coppice.dev/storage-classes', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: storage_classes_rules
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:06Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-kubernetes\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{},"f:variables":{"k:{\"name\":\"carrier\"}":{},"k:{\"name\":\"isNamespace\"}":{},"k:{\"name\":\"mayEverywhere\"}":{},"k:{\"name\":\"subresource\"}":{},"k:{\"name\":\"tenants\"}":{},"k:{\"name\":\"verbs\"}":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:06Z"}]
  name: coppice-guardrail-cordon
  uid: 91b4e1b0-851a-4f84-9f06-aebdf28bddaa
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "!(request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] || request.userInfo.username.startsWith('system:serviceaccount:kube-system:') || 'system:nodes' in request.userInfo.?groups.orValue([]))"
    name: not-kubernetes
  matchConstraints:
    excludeResourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - "*"
      resources:
      - events
      - serviceaccounts/token
      scope: "*"
    - apiGroups:
      - events.k8s.io
      apiVersions:
      - "*"
      operations:
      - "*"
      resources:
      - events
      scope: "*"
    - apiGroups:
      - authorization.k8s.io
      apiVersions:
      - "*"
      operations:
      - "*"
      resources:
      - "*"
      scope: "*"
    matchPolicy: Equivalent
    namespaceSelector:
      matchLabels:
        coppice.dev/cordoned: "true"
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - "*"
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - "*/*"
      scope: Namespaced
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - namespaces
      - namespaces/status
      - namespaces/finalize
      scope: "*"
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CONNECT
      resources:
      - pods/exec
      - pods/attach
      scope: "*"
  validations:
  - expression: >-
      has(variables.carrier.metadata.deletionTimestamp) || request.operation ==
      'DELETE' && has(oldObject.metadata.deletionTimestamp) || request.operation == 'UPDATE'
      && object.metadata.?labels == oldObject.metadata.?labels &&
      object.metadata.?annotations == oldObject.metadata.?annotations && object.metadata.?ownerReferences
      == oldObject.metadata.?ownerReferences && (variables.subresource == 'status' ||
      request.resource.group == 'coordination.k8s.io' && request.resource.resource ==
      'leases' || has(oldObject.metadata.deletionTimestamp) && dyn(object).all(k, k in
      ['metadata', 'status'] || k in dyn(oldObject) && dyn(object)[k] ==
      dyn(oldObject)[k]) && dyn(oldObject).all(k, k in ['metadata', 'status'] || k in dyn(object))) ||
      variables.mayEverywhere ||
      authorizer.group('coppice.dev').resource('tenants').check('update').allowed()
    messageExpression: "'tenant \"' + variables.tenants[0] + '\" is cordoned, so it does not allow ' + request.operation.lowerAscii() + ' on ' + request.resource.resource + (variables.subresource == '' ? '' : '/' + variables.subresource) + '; it allows only reading until it is uncordoned'"
    reason: Forbidden
  variables:
  - expression: request.resource.group == '' && request.resource.resource == 'namespaces'
    name: isNamespace
  - expression: "!variables.isNamespace ? dyn(namespaceObject) : request.operation == 'CREATE' ? dyn(object) : dyn(oldObject)"
    name: carrier
  - expression: request.?subResource.orValue('')
    name: subresource
  - expression: "request.operation == 'DELETE' ? ['delete', 'deletecollection'] : request.operation == 'UPDATE' || variables.isNamespace ? ['update', 'patch'] : ['create']"
    name: verbs
  - expression: >-
      variables.verbs.exists(verb,
      authorizer.group(request.resource.group).resource(request.resource.resource).subresource(variables.subresource).check(verb).allowed())
    name: mayEverywhere
  - expression: >-
      variables.carrier.metadata.?annotations.orValue({}).map(k,
      k.endsWith('.guardrails.coppice.dev/cordoned'), k.replace('.guardrails.coppice.dev/cordoned', ''))
    name: tenants
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:06Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConstraints":{},"f:validations":{},"f:variables":{"k:{\"name\":\"carrier\"}":{},"k:{\"name\":\"guardrails\"}":{},"k:{\"name\":\"hostnames_rules\"}":{},"k:{\"name\":\"hosts\"}":{},"k:{\"name\":\"hostsBefore\"}":{},"k:{\"name\":\"ingress_classes\"}":{},"k:{\"name\":\"ingress_classesBefore\"}":{},"k:{\"name\":\"ingress_classes_rules\"}":{},"k:{\"name\":\"no_wildcard_hostnames_rules\"}":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:06Z"}]
  name: coppice-guardrail-ingresses
  uid: 624a5f03-bdcd-4899-bdd2-67edcade33f1
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: coppice.dev/tenant
        operator: Exists
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - networking.k8s.io
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - ingresses
      - ingresses/status
      scope: "*"
  validations:
  - expression: "variables.ingress_classes_rules.all(t, (variables.ingress_classes == variables.ingress_classesBefore ? [] : variables.ingress_classes).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.ingress_classesBefore))"
    messageExpression: "variables.ingress_classes_rules.map(t, !(variables.ingress_classes == variables.ingress_classesBefore ? [] : variables.ingress_classes).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.ingress_classesBefore), [(variables.ingress_classes == variables.ingress_classesBefore ? [] : variables.ingress_classes).filter(v, !(v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.ingress_classesBefore))[0]].map(v, 'tenant \"' + t.name + '\" ' + (v == '' ? 'requires a named ingress class' : 'does not allow the ingress class ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v)) + '; it allows ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  - expression: "variables.no_wildcard_hostnames_rules.all(t, (variables.hosts == variables.hostsBefore ? [] : variables.hosts).all(v, !v.startsWith('*') || v in variables.hostsBefore))"
    messageExpression: "variables.no_wildcard_hostnames_rules.map(t, !(variables.hosts == variables.hostsBefore ? [] : variables.hosts).all(v, !v.startsWith('*') || v in variables.hostsBefore), [(variables.hosts == variables.hostsBefore ? [] : variables.hosts).filter(v, !(!v.startsWith('*') || v in variables.hostsBefore))[0]].map(v, 'tenant \"' + t.name + '\" ' + 'does not allow the wildcard hostname ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v) + '; it allows only full names')[0])[0]"
    reason: Forbidden
  - expression: "variables.hostnames_rules.all(t, (variables.hosts == variables.hostsBefore ? [] : variables.hosts).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.hostsBefore))"
    messageExpression: "variables.hostnames_rules.map(t, !(variables.hosts == variables.hostsBefore ? [] : variables.hosts).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.hostsBefore), [(variables.hosts == variables.hostsBefore ? [] : variables.hosts).filter(v, !(v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.hostsBefore))[0]].map(v, 'tenant \"' + t.name + '\" ' + (v == '' ? 'requires a named hostname' : 'does not allow the hostname ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v)) + '; it allows ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  variables:
  - expression: namespaceObject.metadata.?annotations.orValue({})
    name: carrier
  - expression: variables.carrier.filter(k, k.contains('.guardrails.coppice.dev/'))
    name: guardrails
  - expression: "object.spec.?ingressClassName.hasValue() && object.metadata.?annotations[?'kubernetes.io/ingress.class'].hasValue() ? [object.spec.?ingressClassName.value(), object.metadata.?annotations[?'kubernetes.io/ingress.class'].value()] : [object.spec.?ingressClassName.or(object.metadata.?annotations[?'kubernetes.io/ingress.class']).orValue('')]"
    name: ingress_classes
  - expression: "request.operation == 'CREATE' ? [] : (oldObject.spec.?ingressClassName.hasValue() && oldObject.metadata.?annotations[?'kubernetes.io/ingress.class'].hasValue() ? [oldObject.spec.?ingressClassName.value(), oldObject.metadata.?annotations[?'kubernetes.io/ingress.class'].value()] : [oldObject.spec.?ingressClassName.or(oldObject.metadata.?annotations[?'kubernetes.io/ingress.class']).orValue('')])"
    name: ingress_classesBefore
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/ingress-classes'), {'name': dyn(k.replace('.guardrails.coppice.dev/ingress-classes', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: ingress_classes_rules
  - expression: "object.spec.?rules.orValue([]).map(r, r.?host.orValue('')) + (has(object.spec.defaultBackend) ? [''] : []) + object.spec.?tls.orValue([]).map(tls, tls.?hosts.orValue([]).join(' ')).join(' ').split(' ').filter(host, host != '')"
    name: hosts
  - expression: "request.operation == 'CREATE' ? [] : (oldObject.spec.?rules.orValue([]).map(r, r.?host.orValue('')) + (has(oldObject.spec.defaultBackend) ? [''] : []) + oldObject.spec.?tls.orValue([]).map(tls, tls.?hosts.orValue([]).join(' ')).join(' ').split(' ').filter(host, host != ''))"
    name: hostsBefore
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/no-wildcard-hostnames'), {'name': dyn(k.replace('.guardrails.coppice.dev/no-wildcard-hostnames', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: no_wildcard_hostnames_rules
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/hostnames'), {'name': dyn(k.replace('.guardrails.coppice.dev/hostnames', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: hostnames_rules
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:06Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-a-tenant-administrator\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{},"f:variables":{"k:{\"name\":\"annotations\"}":{},"k:{\"name\":\"annotationsBefore\"}":{},"k:{\"name\":\"annotationsFixed\"}":{},"k:{\"name\":\"carrier\"}":{},"k:{\"name\":\"forbidden_annotations_rules\"}":{},"k:{\"name\":\"forbidden_labels_rules\"}":{},"k:{\"name\":\"guardrails\"}":{},"k:{\"name\":\"labels\"}":{},"k:{\"name\":\"labelsBefore\"}":{},"k:{\"name\":\"labelsFixed\"}":{},"k:{\"name\":\"required_annotations_rules\"}":{},"k:{\"name\":\"required_labels_rules\"}":{},"k:{\"name\":\"size\"}":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:06Z"}]
  name: coppice-guardrail-namespaces
  uid: 89f874a5-e128-4b90-a8d7-6c81e970ff6d
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "!authorizer.group('coppice.dev').resource('tenants').check('update').allowed()"
    name: not-a-tenant-administrator
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchExpressions:
      - key: coppice.dev/tenant
        operator: Exists
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - namespaces
      - namespaces/status
      - namespaces/finalize
      scope: "*"
  validations:
  - expression: "variables.forbidden_labels_rules.all(t, (variables.labels == variables.labelsBefore ? {} : variables.labels).all(v, variables.labels[?v] == variables.labelsBefore[?v] || !(v in t.items || t.regex != '' && v.matches(t.regex)) || v.matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\") || variables.labelsFixed.exists(fixed, v in fixed)))"
    messageExpression: "variables.forbidden_labels_rules.map(t, !(variables.labels == variables.labelsBefore ? {} : variables.labels).all(v, variables.labels[?v] == variables.labelsBefore[?v] || !(v in t.items || t.regex != '' && v.matches(t.regex)) || v.matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\") || variables.labelsFixed.exists(fixed, v in fixed)), [(variables.labels == variables.labelsBefore ? {} : variables.labels).filter(v, !(variables.labels[?v] == variables.labelsBefore[?v] || !(v in t.items || t.regex != '' && v.matches(t.regex)) || v.matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\") || variables.labelsFixed.exists(fixed, v in fixed)))[0]].map(v, 'tenant \"' + t.name + '\" ' + 'does not allow the namespace label ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v) + '; it allows any but ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  - expression: >-
      variables.required_labels_rules.all(t, t.items.all(v, !(request.operation ==
      'CREATE') && variables.labels[?v[0]] == variables.labelsBefore[?v[0]] ||
      variables.labels[?v[0]].hasValue() &&
      variables.labels[?v[0]].value().matches(v[1].replace('%0A', '\n').replace('%25', '%')) ||
      v[0].matches("^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)")))
    messageExpression: "variables.required_labels_rules.map(t, !t.items.all(v, !(request.operation == 'CREATE') && variables.labels[?v[0]] == variables.labelsBefore[?v[0]] || variables.labels[?v[0]].hasValue() && variables.labels[?v[0]].value().matches(v[1].replace('%0A', '\\n').replace('%25', '%')) || v[0].matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\")), [t.items.filter(v, !(!(request.operation == 'CREATE') && variables.labels[?v[0]] == variables.labelsBefore[?v[0]] || variables.labels[?v[0]].hasValue() && variables.labels[?v[0]].value().matches(v[1].replace('%0A', '\\n').replace('%25', '%')) || v[0].matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\")))[0]].map(v, 'tenant \"' + t.name + '\" ' + 'requires the namespace label ' + strings.quote(v[0].size() > 400 ? v[0].substring(0, 400) + '...' : v[0]) + ' to match ' + strings.quote(v[1].replace('%0A', '\\n').replace('%25', '%').size() > 400 ? v[1].replace('%0A', '\\n').replace('%25', '%').substring(0, 400) + '...' : v[1].replace('%0A', '\\n').replace('%25', '%')) + '; it is ' + (variables.labels[?v[0]].hasValue() ? strings.quote(variables.labels[?v[0]].value().size() > 400 ? variables.labels[?v[0]].value().substring(0, 400) + '...' : variables.labels[?v[0]].value()) : 'missing'))[0])[0]"
    reason: Forbidden
  - expression: "variables.forbidden_annotations_rules.all(t, (variables.annotations == variables.annotationsBefore ? {} : variables.annotations).all(v, variables.annotations[?v] == variables.annotationsBefore[?v] || !(v in t.items || t.regex != '' && v.matches(t.regex)) || v.matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\") || variables.annotationsFixed.exists(fixed, v in fixed)))"
    messageExpression: "variables.forbidden_annotations_rules.map(t, !(variables.annotations == variables.annotationsBefore ? {} : variables.annotations).all(v, variables.annotations[?v] == variables.annotationsBefore[?v] || !(v in t.items || t.regex != '' && v.matches(t.regex)) || v.matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\") || variables.annotationsFixed.exists(fixed, v in fixed)), [(variables.annotations == variables.annotationsBefore ? {} : variables.annotations).filter(v, !(variables.annotations[?v] == variables.annotationsBefore[?v] || !(v in t.items || t.regex != '' && v.matches(t.regex)) || v.matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\") || variables.annotationsFixed.exists(fixed, v in fixed)))[0]].map(v, 'tenant \"' + t.name + '\" ' + 'does not allow the namespace annotation ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v) + '; it allows any but ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  - expression: >-
      variables.required_annotations_rules.all(t, t.items.all(v, !(request.operation
      == 'CREATE') && variables.annotations[?v[0]] ==
      variables.annotationsBefore[?v[0]] || variables.annotations[?v[0]].hasValue() &&
      variables.annotations[?v[0]].value().matches(v[1].replace('%0A', '\n').replace('%25', '%')) ||
      v[0].matches("^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)")))
    messageExpression: "variables.required_annotations_rules.map(t, !t.items.all(v, !(request.operation == 'CREATE') && variables.annotations[?v[0]] == variables.annotationsBefore[?v[0]] || variables.annotations[?v[0]].hasValue() && variables.annotations[?v[0]].value().matches(v[1].replace('%0A', '\\n').replace('%25', '%')) || v[0].matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\")), [t.items.filter(v, !(!(request.operation == 'CREATE') && variables.annotations[?v[0]] == variables.annotationsBefore[?v[0]] || variables.annotations[?v[0]].hasValue() && variables.annotations[?v[0]].value().matches(v[1].replace('%0A', '\\n').replace('%25', '%')) || v[0].matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\")))[0]].map(v, 'tenant \"' + t.name + '\" ' + 'requires the namespace annotation ' + strings.quote(v[0].size() > 400 ? v[0].substring(0, 400) + '...' : v[0]) + ' to match ' + strings.quote(v[1].replace('%0A', '\\n').replace('%25', '%').size() > 400 ? v[1].replace('%0A', '\\n').replace('%25', '%').substring(0, 400) + '...' : v[1].replace('%0A', '\\n').replace('%25', '%')) + '; it is ' + (variables.annotations[?v[0]].hasValue() ? strings.quote(variables.annotations[?v[0]].value().size() > 400 ? variables.annotations[?v[0]].value().substring(0, 400) + '...' : variables.annotations[?v[0]].value()) : 'missing'))[0])[0]"
    reason: Forbidden
  - expression: >-
      variables.size <= 131072 || variables.size <=
      variables.annotationsBefore.map(k, !k.contains('.guardrails.coppice.dev/'), size(k) +
      size(bytes(variables.annotationsBefore[k]))).sum()
    messageExpression: "'tenant \"' + object.metadata.?labels[?'coppice.dev/tenant'].orValue('') + '\" does not allow ' + string(variables.size) + ' bytes of annotations; it allows 131072, and keeps the rest for guardrails'"
    reason: Forbidden
  variables:
  - expression: "(request.operation == 'CREATE' ? object : oldObject).metadata.?annotations.orValue({})"
    name: carrier
  - expression: variables.carrier.filter(k, k.contains('.guardrails.coppice.dev/'))
    name: guardrails
  - expression: object.metadata.?labels.orValue({})
    name: labels
  - expression: "request.operation == 'CREATE' ? {} : (oldObject.metadata.?labels.orValue({}))"
    name: labelsBefore
  - expression: >-
      variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/fixed-labels'),
      variables.carrier[k].split(','))
    name: labelsFixed
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/forbidden-labels'), {'name': dyn(k.replace('.guardrails.coppice.dev/forbidden-labels', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: forbidden_labels_rules
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/required-labels'), {'name': dyn(k.replace('.guardrails.coppice.dev/required-labels', '')), 'items': dyn(variables.carrier[k].split('\\n').map(line, line.split('=', 2))), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: required_labels_rules
  - expression: object.metadata.?annotations.orValue({})
    name: annotations
  - expression: "request.operation == 'CREATE' ? {} : (oldObject.metadata.?annotations.orValue({}))"
    name: annotationsBefore
  - expression: >-
      variables.guardrails.map(k,
      k.endsWith('.guardrails.coppice.dev/fixed-annotations'), variables.carrier[k].split(','))
    name: annotationsFixed
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/forbidden-annotations'), {'name': dyn(k.replace('.guardrails.coppice.dev/forbidden-annotations', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: forbidden_annotations_rules
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/required-annotations'), {'name': dyn(k.replace('.guardrails.coppice.dev/required-annotations', '')), 'items': dyn(variables.carrier[k].split('\\n').map(line, line.split('=', 2))), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: required_annotations_rules
  - expression: "variables.annotations == variables.annotationsBefore ? 0 : variables.annotations.map(k, !k.contains('.guardrails.coppice.dev/'), size(k) + size(bytes(variables.annotations[k]))).sum()"
    name: size
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"names-a-node\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"not-a-scheduler\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{},"f:variables":{"k:{\"name\":\"carrier\"}":{},"k:{\"name\":\"guardrails\"}":{},"k:{\"name\":\"node_selector_rules\"}":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-guardrail-placement
  uid: d42e595e-0ef7-4528-b7ae-22530d4f67b4
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: "(request.kind.kind == 'Binding' ? dyn(object).target.name : dyn(object).spec.?nodeName.orValue('')) != ''"
    name: names-a-node
  - expression: "!(request.kind.kind == 'Binding' && authorizer.group('').resource(request.resource.resource).subresource(request.?subResource.orValue('')).check('create').allowed())"
    name: not-a-scheduler
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: coppice.dev/tenant
        operator: Exists
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      resources:
      - pods
      - pods/binding
      - bindings
      scope: "*"
  validations:
  - expression: "variables.node_selector_rules.all(t, [request.kind.kind == 'Binding' ? dyn(object).target.name : dyn(object).spec.?nodeName.orValue('')].all(v, false))"
    messageExpression: "variables.node_selector_rules.map(t, ![request.kind.kind == 'Binding' ? dyn(object).target.name : dyn(object).spec.?nodeName.orValue('')].all(v, false), [[request.kind.kind == 'Binding' ? dyn(object).target.name : dyn(object).spec.?nodeName.orValue('')].filter(v, !(false))[0]].map(v, 'tenant \"' + t.name + '\" ' + 'does not allow naming the node ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v) + '; it has a nodeSelector, so the scheduler must choose')[0])[0]"
    reason: Forbidden
  variables:
  - expression: namespaceObject.metadata.?annotations.orValue({})
    name: carrier
  - expression: variables.carrier.filter(k, k.contains('.guardrails.coppice.dev/'))
    name: guardrails
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/node-selector'), {'name': dyn(k.replace('.guardrails.coppice.dev/node-selector', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: node_selector_rules
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConstraints":{},"f:validations":{},"f:variables":{"k:{\"name\":\"carrier\"}":{},"k:{\"name\":\"guardrails\"}":{},"k:{\"name\":\"node_selector_rules\"}":{},"k:{\"name\":\"priority_classes\"}":{},"k:{\"name\":\"priority_classesBefore\"}":{},"k:{\"name\":\"priority_classes_rules\"}":{},"k:{\"name\":\"pull_policies_rules\"}":{},"k:{\"name\":\"pulled\"}":{},"k:{\"name\":\"pulls\"}":{},"k:{\"name\":\"pullsBefore\"}":{},"k:{\"name\":\"registries\"}":{},"k:{\"name\":\"registries_rules\"}":{},"k:{\"name\":\"runtime_classes\"}":{},"k:{\"name\":\"runtime_classesBefore\"}":{},"k:{\"name\":\"runtime_classes_rules\"}":{},"k:{\"name\":\"selector\"}":{},"k:{\"name\":\"selectorBefore\"}":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-guardrail-pods
  uid: 804fad02-a5ec-43f6-80f4-810f988a2e4c
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: coppice.dev/tenant
        operator: Exists
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - pods
      - pods/ephemeralcontainers
      scope: "*"
  validations:
  - expression: >-
      variables.registries_rules.all(t, variables.registries.all(v, v != '' && (v in
      t.items || t.regex != '' && v.matches(t.regex))))
    messageExpression: "variables.registries_rules.map(t, !variables.registries.all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex))), [variables.registries.filter(v, !(v != '' && (v in t.items || t.regex != '' && v.matches(t.regex))))[0]].map(v, 'tenant \"' + t.name + '\" ' + (v == '' ? 'requires a named registry' : 'does not allow the registry ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v)) + '; it allows ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  - expression: >-
      variables.pull_policies_rules.all(t, variables.pulled.map(pull, pull[2]).all(v,
      v != '' && (v in t.items || t.regex != '' && v.matches(t.regex))))
    messageExpression: "variables.pull_policies_rules.map(t, !variables.pulled.map(pull, pull[2]).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex))), [variables.pulled.map(pull, pull[2]).filter(v, !(v != '' && (v in t.items || t.regex != '' && v.matches(t.regex))))[0]].map(v, 'tenant \"' + t.name + '\" ' + (v == '' ? 'requires a named pull policy' : 'does not allow the pull policy ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v)) + '; it allows ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  - expression: "variables.priority_classes_rules.all(t, (variables.priority_classes == variables.priority_classesBefore ? [] : variables.priority_classes).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.priority_classesBefore))"
    messageExpression: "variables.priority_classes_rules.map(t, !(variables.priority_classes == variables.priority_classesBefore ? [] : variables.priority_classes).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.priority_classesBefore), [(variables.priority_classes == variables.priority_classesBefore ? [] : variables.priority_classes).filter(v, !(v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.priority_classesBefore))[0]].map(v, 'tenant \"' + t.name + '\" ' + (v == '' ? 'requires a named priority class' : 'does not allow the priority class ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v)) + '; it allows ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  - expression: "variables.runtime_classes_rules.all(t, (variables.runtime_classes == variables.runtime_classesBefore ? [] : variables.runtime_classes).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.runtime_classesBefore))"
    messageExpression: "variables.runtime_classes_rules.map(t, !(variables.runtime_classes == variables.runtime_classesBefore ? [] : variables.runtime_classes).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.runtime_classesBefore), [(variables.runtime_classes == variables.runtime_classesBefore ? [] : variables.runtime_classes).filter(v, !(v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.runtime_classesBefore))[0]].map(v, 'tenant \"' + t.name + '\" ' + (v == '' ? 'requires a named runtime class' : 'does not allow the runtime class ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v)) + '; it allows ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  - expression: >-
      variables.node_selector_rules.all(t, t.items.all(v, !(request.operation ==
      'CREATE') && variables.selector[?v[0]] == variables.selectorBefore[?v[0]] ||
      variables.selector[?v[0]].hasValue() && variables.selector[?v[0]].value() ==
      v[1].replace('%0A', '\n').replace('%25', '%')))
    messageExpression: "variables.node_selector_rules.map(t, !t.items.all(v, !(request.operation == 'CREATE') && variables.selector[?v[0]] == variables.selectorBefore[?v[0]] || variables.selector[?v[0]].hasValue() && variables.selector[?v[0]].value() == v[1].replace('%0A', '\\n').replace('%25', '%')), [t.items.filter(v, !(!(request.operation == 'CREATE') && variables.selector[?v[0]] == variables.selectorBefore[?v[0]] || variables.selector[?v[0]].hasValue() && variables.selector[?v[0]].value() == v[1].replace('%0A', '\\n').replace('%25', '%')))[0]].map(v, 'tenant \"' + t.name + '\" ' + 'requires the nodeSelector ' + strings.quote(v[0].size() > 400 ? v[0].substring(0, 400) + '...' : v[0]) + ' to be ' + strings.quote(v[1].replace('%0A', '\\n').replace('%25', '%').size() > 400 ? v[1].replace('%0A', '\\n').replace('%25', '%').substring(0, 400) + '...' : v[1].replace('%0A', '\\n').replace('%25', '%')) + '; it is ' + (variables.selector[?v[0]].hasValue() ? strings.quote(variables.selector[?v[0]].value().size() > 400 ? variables.selector[?v[0]].value().substring(0, 400) + '...' : variables.selector[?v[0]].value()) : 'missing'))[0])[0]"
    reason: Forbidden
  variables:
  - expression: namespaceObject.metadata.?annotations.orValue({})
    name: carrier
  - expression: variables.carrier.filter(k, k.contains('.guardrails.coppice.dev/'))
    name: guardrails
  - expression: >-
      object.spec.?containers.orValue([]).map(c, [string(c.name), string(c.image),
      string(c.imagePullPolicy)]) + object.spec.?initContainers.orValue([]).map(c,
      [string(c.name), string(c.image), string(c.imagePullPolicy)]) +
      object.spec.?ephemeralContainers.orValue([]).map(c, [string(c.name), string(c.image),
      string(c.imagePullPolicy)]) + object.spec.?volumes.orValue([]).map(v, has(v.image), ['volume ' +
      v.name, string(v.image.reference), string(v.image.pullPolicy)])
    name: pulls
  - expression: "request.operation == 'CREATE' ? [] : (oldObject.spec.?containers.orValue([]).map(c, [string(c.name), string(c.image), string(c.imagePullPolicy)]) + oldObject.spec.?initContainers.orValue([]).map(c, [string(c.name), string(c.image), string(c.imagePullPolicy)]) + oldObject.spec.?ephemeralContainers.orValue([]).map(c, [string(c.name), string(c.image), string(c.imagePullPolicy)]) + oldObject.spec.?volumes.orValue([]).map(v, has(v.image), ['volume ' + v.name, string(v.image.reference), string(v.image.pullPolicy)]))"
    name: pullsBefore
  - expression: "variables.pulls == variables.pullsBefore ? [] : variables.pulls.filter(pull, !(pull in variables.pullsBefore))"
    name: pulled
  - expression: "variables.pulled.map(pull, pull[1].split('/', 2)).map(parts, parts.size() == 2 && parts[0] != 'index.docker.io' && parts[0].matches('^localhost$|[.:A-Z]') ? parts[0] : 'docker.io')"
    name: registries
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/registries'), {'name': dyn(k.replace('.guardrails.coppice.dev/registries', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: registries_rules
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/pull-policies'), {'name': dyn(k.replace('.guardrails.coppice.dev/pull-policies', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: pull_policies_rules
  - expression: "[object.spec.?priorityClassName.orValue('')].filter(name, name != '')"
    name: priority_classes
  - expression: "request.operation == 'CREATE' ? [] : ([oldObject.spec.?priorityClassName.orValue('')].filter(name, name != ''))"
    name: priority_classesBefore
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/priority-classes'), {'name': dyn(k.replace('.guardrails.coppice.dev/priority-classes', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: priority_classes_rules
  - expression: "[object.spec.?runtimeClassName.orValue('')].filter(name, name != '')"
    name: runtime_classes
  - expression: "request.operation == 'CREATE' ? [] : ([oldObject.spec.?runtimeClassName.orValue('')].filter(name, name != ''))"
    name: runtime_classesBefore
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/runtime-classes'), {'name': dyn(k.replace('.guardrails.coppice.dev/runtime-classes', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: runtime_classes_rules
  - expression: object.spec.?nodeSelector.orValue({})
    name: selector
  - expression: "request.operation == 'CREATE' ? {} : (oldObject.spec.?nodeSelector.orValue({}))"
    name: selectorBefore
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/node-selector'), {'name': dyn(k.replace('.guardrails.coppice.dev/node-selector', '')), 'items': dyn(variables.carrier[k].split('\\n').map(line, line.split('=', 2))), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: node_selector_rules
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:06Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConstraints":{},"f:validations":{},"f:variables":{"k:{\"name\":\"annotations\"}":{},"k:{\"name\":\"annotationsBefore\"}":{},"k:{\"name\":\"carrier\"}":{},"k:{\"name\":\"external_ips_rules\"}":{},"k:{\"name\":\"forbidden_service_annotations_rules\"}":{},"k:{\"name\":\"forbidden_service_labels_rules\"}":{},"k:{\"name\":\"guardrails\"}":{},"k:{\"name\":\"ips\"}":{},"k:{\"name\":\"ipsBefore\"}":{},"k:{\"name\":\"labels\"}":{},"k:{\"name\":\"labelsBefore\"}":{},"k:{\"name\":\"service_types\"}":{},"k:{\"name\":\"service_typesBefore\"}":{},"k:{\"name\":\"service_types_rules\"}":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:06Z"}]
  name: coppice-guardrail-services
  uid: 09446f08-cd1b-48df-8f11-24d14de5ff76
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: coppice.dev/tenant
        operator: Exists
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - services
      - services/status
      scope: "*"
  validations:
  - expression: "variables.service_types_rules.all(t, (variables.service_types == variables.service_typesBefore ? [] : variables.service_types).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.service_typesBefore))"
    messageExpression: "variables.service_types_rules.map(t, !(variables.service_types == variables.service_typesBefore ? [] : variables.service_types).all(v, v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.service_typesBefore), [(variables.service_types == variables.service_typesBefore ? [] : variables.service_types).filter(v, !(v != '' && (v in t.items || t.regex != '' && v.matches(t.regex)) || v in variables.service_typesBefore))[0]].map(v, 'tenant \"' + t.name + '\" ' + (v == '' ? 'requires a named Service type' : 'does not allow the Service type ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v)) + '; it allows ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  - expression: "variables.external_ips_rules.all(t, (variables.ips == variables.ipsBefore ? [] : variables.ips).all(v, isIP(v) && t.items.exists(range, range != '' && cidr(range).containsIP(string(v))) || v in variables.ipsBefore))"
    messageExpression: "variables.external_ips_rules.map(t, !(variables.ips == variables.ipsBefore ? [] : variables.ips).all(v, isIP(v) && t.items.exists(range, range != '' && cidr(range).containsIP(string(v))) || v in variables.ipsBefore), [(variables.ips == variables.ipsBefore ? [] : variables.ips).filter(v, !(isIP(v) && t.items.exists(range, range != '' && cidr(range).containsIP(string(v))) || v in variables.ipsBefore))[0]].map(v, 'tenant \"' + t.name + '\" ' + (v == '' ? 'requires a named external IP' : 'does not allow the external IP ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v)) + '; it allows ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  - expression: "variables.forbidden_service_labels_rules.all(t, (variables.labels == variables.labelsBefore ? {} : variables.labels).all(v, variables.labels[?v] == variables.labelsBefore[?v] || !(v in t.items || t.regex != '' && v.matches(t.regex)) || v.matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\") || v == 'app.kubernetes.io/managed-by' && variables.labels[v] == 'hnc.x-k8s.io'))"
    messageExpression: "variables.forbidden_service_labels_rules.map(t, !(variables.labels == variables.labelsBefore ? {} : variables.labels).all(v, variables.labels[?v] == variables.labelsBefore[?v] || !(v in t.items || t.regex != '' && v.matches(t.regex)) || v.matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\") || v == 'app.kubernetes.io/managed-by' && variables.labels[v] == 'hnc.x-k8s.io'), [(variables.labels == variables.labelsBefore ? {} : variables.labels).filter(v, !(variables.labels[?v] == variables.labelsBefore[?v] || !(v in t.items || t.regex != '' && v.matches(t.regex)) || v.matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\") || v == 'app.kubernetes.io/managed-by' && variables.labels[v] == 'hnc.x-k8s.io'))[0]].map(v, 'tenant \"' + t.name + '\" ' + 'does not allow the Service label ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v) + '; it allows any but ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  - expression: "variables.forbidden_service_annotations_rules.all(t, (variables.annotations == variables.annotationsBefore ? {} : variables.annotations).all(v, variables.annotations[?v] == variables.annotationsBefore[?v] || !(v in t.items || t.regex != '' && v.matches(t.regex)) || v.matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\")))"
    messageExpression: "variables.forbidden_service_annotations_rules.map(t, !(variables.annotations == variables.annotationsBefore ? {} : variables.annotations).all(v, variables.annotations[?v] == variables.annotationsBefore[?v] || !(v in t.items || t.regex != '' && v.matches(t.regex)) || v.matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\")), [(variables.annotations == variables.annotationsBefore ? {} : variables.annotations).filter(v, !(variables.annotations[?v] == variables.annotationsBefore[?v] || !(v in t.items || t.regex != '' && v.matches(t.regex)) || v.matches(\"^([^/]*hnc[.]x-k8s[.]io/|([^/]*[.])?coppice[.]dev/|kubernetes[.]io/metadata[.]name$)\")))[0]].map(v, 'tenant \"' + t.name + '\" ' + 'does not allow the Service annotation ' + strings.quote(v.size() > 400 ? v.substring(0, 400) + '...' : v) + '; it allows any but ' + (t.items == [''] ? (t.regex == '' ? 'none' : '') : strings.quote(t.items.join(', ').size() > 400 ? t.items.join(', ').substring(0, 400) + '...' : t.items.join(', ')) + (t.regex == '' ? '' : ' and ')) + (t.regex == '' ? '' : 'whatever matches ' + strings.quote(t.regex.size() > 400 ? t.regex.substring(0, 400) + '...' : t.regex)))[0])[0]"
    reason: Forbidden
  variables:
  - expression: namespaceObject.metadata.?annotations.orValue({})
    name: carrier
  - expression: variables.carrier.filter(k, k.contains('.guardrails.coppice.dev/'))
    name: guardrails
  - expression: "[object.spec.type]"
    name: service_types
  - expression: "request.operation == 'CREATE' ? [] : ([oldObject.spec.type])"
    name: service_typesBefore
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/service-types'), {'name': dyn(k.replace('.guardrails.coppice.dev/service-types', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: service_types_rules
  - expression: object.spec.?externalIPs.orValue([])
    name: ips
  - expression: "request.operation == 'CREATE' ? [] : (oldObject.spec.?externalIPs.orValue([]))"
    name: ipsBefore
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/external-ips'), {'name': dyn(k.replace('.guardrails.coppice.dev/external-ips', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: external_ips_rules
  - expression: object.metadata.?labels.orValue({})
    name: labels
  - expression: "request.operation == 'CREATE' ? {} : (oldObject.metadata.?labels.orValue({}))"
    name: labelsBefore
  - expression: object.metadata.?annotations.orValue({})
    name: annotations
  - expression: "request.operation == 'CREATE' ? {} : (oldObject.metadata.?annotations.orValue({}))"
    name: annotationsBefore
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/forbidden-service-labels'), {'name': dyn(k.replace('.guardrails.coppice.dev/forbidden-service-labels', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: forbidden_service_labels_rules
  - expression: "variables.guardrails.map(k, k.endsWith('.guardrails.coppice.dev/forbidden-service-annotations'), {'name': dyn(k.replace('.guardrails.coppice.dev/forbidden-service-annotations', '')), 'items': dyn(variables.carrier[k].split(',')), 'regex': dyn(variables.carrier[?k + '-regex'].orValue(''))})"
    name: forbidden_service_annotations_rules
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"member\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{},"f:variables":{"k:{\"name\":\"administers\"}":{},"k:{\"name\":\"annotations\"}":{},"k:{\"name\":\"changedAnnotations\"}":{},"k:{\"name\":\"changedLabels\"}":{},"k:{\"name\":\"isNew\"}":{},"k:{\"name\":\"labels\"}":{},"k:{\"name\":\"moved\"}":{},"k:{\"name\":\"oldAnnotations\"}":{},"k:{\"name\":\"oldLabels\"}":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-membership
  uid: e7fd45d1-5f54-460e-9383-3d6edbdbb14f
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: >-
      (oldObject.metadata.?labels.orValue({}).exists(k, k in
      ["coppice.dev/tenant","coppice.dev/root-of","coppice.dev/cordoned"]) ||
      oldObject.metadata.?annotations.orValue({}).exists(k, k == 'coppice.dev/initial-parent' ||
      k.contains('.guardrails.coppice.dev/'))) || (object.metadata.?labels.orValue({}).exists(k, k in
      ["coppice.dev/tenant","coppice.dev/root-of","coppice.dev/cordoned"]) ||
      object.metadata.?annotations.orValue({}).exists(k, k == 'coppice.dev/initial-parent' ||
      k.contains('.guardrails.coppice.dev/')))
    name: member
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - namespaces
      - namespaces/status
      - namespaces/finalize
      scope: "*"
  validations:
  - expression: >-
      variables.changedLabels.size() == 0 || variables.changedLabels ==
      ['coppice.dev/root-of'] && !('coppice.dev/root-of' in variables.labels) &&
      variables.administers
    messageExpression: "'cannot change the label ' + variables.changedLabels[0] + ': it follows from the tenant'"
    reason: Forbidden
  - expression: variables.changedAnnotations.size() == 0
    messageExpression: "'cannot change the annotation ' + variables.changedAnnotations[0] + ': it follows from the tenant'"
    reason: Forbidden
  - expression: variables.moved.size() == 0 || variables.administers
    messageExpression: "'changing ' + variables.moved[0] + ' in a tenant needs the right to update every Tenant'"
    reason: Forbidden
  variables:
  - expression: request.operation == 'CREATE'
    name: isNew
  - expression: object.metadata.?labels.orValue({})
    name: labels
  - expression: object.metadata.?annotations.orValue({})
    name: annotations
  - expression: "variables.isNew ? {} : oldObject.metadata.?labels.orValue({})"
    name: oldLabels
  - expression: "variables.isNew ? {} : oldObject.metadata.?annotations.orValue({})"
    name: oldAnnotations
  - expression: >-
      variables.labels.filter(k, variables.labels[?k] != variables.oldLabels[?k] &&
      (k in ["coppice.dev/tenant","coppice.dev/root-of","coppice.dev/cordoned"] ||
      variables.oldAnnotations.exists(a, a.endsWith('.guardrails.coppice.dev/fixed-labels')
      && k in variables.oldAnnotations[a].split(',')))) + variables.oldLabels.filter(k,
      !(k in variables.labels) && (k in
      ["coppice.dev/tenant","coppice.dev/root-of","coppice.dev/cordoned"] || variables.oldAnnotations.exists(a,
      a.endsWith('.guardrails.coppice.dev/fixed-labels') && k in variables.oldAnnotations[a].split(','))))
    name: changedLabels
  - expression: >-
      variables.annotations.filter(k, variables.annotations[?k] !=
      variables.oldAnnotations[?k] && (k == 'coppice.dev/initial-parent' ||
      k.contains('.guardrails.coppice.dev/') || variables.oldAnnotations.exists(a,
      a.endsWith('.guardrails.coppice.dev/fixed-annotations') && k in variables.oldAnnotations[a].split(',')))) +
      variables.oldAnnotations.filter(k, !(k in variables.annotations) && (k ==
      'coppice.dev/initial-parent' || k.contains('.guardrails.coppice.dev/') ||
      variables.oldAnnotations.exists(a, a.endsWith('.guardrails.coppice.dev/fixed-annotations') && k in
      variables.oldAnnotations[a].split(','))))
    name: changedAnnotations
  - expression: >-
      variables.annotations.filter(k, variables.annotations[?k] !=
      variables.oldAnnotations[?k] && (k in ["hnc.x-k8s.io/managed-by","coppice.dev/expected-parent"])) +
      variables.oldAnnotations.filter(k, !(k in variables.annotations) && (k in
      ["hnc.x-k8s.io/managed-by","coppice.dev/expected-parent"]))
    name: moved
  - expression: authorizer.group('coppice.dev').resource('tenants').check('update').allowed()
    name: administers
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{},"f:variables":{"k:{\"name\":\"annotations\"}":{},"k:{\"name\":\"isClusterAdmin\"}":{},"k:{\"name\":\"isManaged\"}":{},"k:{\"name\":\"isNew\"}":{},"k:{\"name\":\"labels\"}":{},"k:{\"name\":\"oldAnnotations\"}":{},"k:{\"name\":\"oldLabels\"}":{},"k:{\"name\":\"removed\"}":{},"k:{\"name\":\"set\"}":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-namespaces
  uid: 4b039a40-00d1-4655-8a0b-1c4a8dd7e24c
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - namespaces
      - namespaces/status
      - namespaces/finalize
      scope: "*"
  validations:
  - expression: >-
      variables.labels[?'hnc.x-k8s.io/included-namespace'] ==
      variables.oldLabels[?'hnc.x-k8s.io/included-namespace'] || !variables.isManaged ||
      variables.labels[?'hnc.x-k8s.io/included-namespace'].orValue('') == 'true'
    messageExpression: "'cannot change or remove the label hnc.x-k8s.io/included-namespace: it is \"true\" on every managed namespace'"
    reason: Forbidden
  - expression: >-
      variables.labels[?'hnc.x-k8s.io/included-namespace'] ==
      variables.oldLabels[?'hnc.x-k8s.io/included-namespace'] || variables.isManaged ||
      !('hnc.x-k8s.io/included-namespace' in variables.labels)
    messageExpression: "'cannot set the label hnc.x-k8s.io/included-namespace: this namespace is not managed by HNC'"
    reason: Forbidden
  - expression: >-
      variables.annotations[?'hnc.x-k8s.io/managed-by'] ==
      variables.oldAnnotations[?'hnc.x-k8s.io/managed-by'] || variables.isClusterAdmin
    messageExpression: "'cannot set hnc.x-k8s.io/managed-by without the right to update HierarchyConfigurations in every namespace'"
    reason: Forbidden
  - expression: >-
      variables.set.size() == 0 ||
      (!(variables.annotations[?'hnc.x-k8s.io/managed-by'].orValue('') in ['', 'hnc.x-k8s.io']) ||
      !(variables.oldAnnotations[?'hnc.x-k8s.io/managed-by'].orValue('') in ['', 'hnc.x-k8s.io'])) && variables.isClusterAdmin
    messageExpression: "'cannot set or modify tree label ' + variables.set[0]"
    reason: Forbidden
  - expression: >-
      variables.removed.size() == 0 ||
      (!(variables.annotations[?'hnc.x-k8s.io/managed-by'].orValue('') in ['', 'hnc.x-k8s.io']) ||
      !(variables.oldAnnotations[?'hnc.x-k8s.io/managed-by'].orValue('') in ['', 'hnc.x-k8s.io'])) &&
      variables.isClusterAdmin
    messageExpression: "'cannot remove tree label ' + variables.removed[0]"
    reason: Forbidden
  - expression: >-
      variables.labels[?'coppice.dev/terminating'] ==
      variables.oldLabels[?'coppice.dev/terminating']
    messageExpression: "'cannot change the label coppice.dev/terminating'"
    reason: Forbidden
  - expression: >-
      variables.isNew || !('coppice.dev/expected-parent' in variables.annotations) ||
      variables.annotations[?'coppice.dev/expected-parent'] ==
      variables.oldAnnotations[?'coppice.dev/expected-parent']
    messageExpression: "'the annotation coppice.dev/expected-parent can only be removed'"
    reason: Forbidden
  variables:
  - expression: request.operation == 'CREATE'
    name: isNew
  - expression: object.metadata.?labels.orValue({})
    name: labels
  - expression: object.metadata.?annotations.orValue({})
    name: annotations
  - expression: "variables.isNew ? {} : oldObject.metadata.?labels.orValue({})"
    name: oldLabels
  - expression: "variables.isNew ? {} : oldObject.metadata.?annotations.orValue({})"
    name: oldAnnotations
  - expression: >-
      variables.labels.filter(k, k.endsWith('.tree.hnc.x-k8s.io/depth') &&
      variables.labels[?k] != variables.oldLabels[?k] && !(variables.isNew && k ==
      object.metadata.name + '.tree.hnc.x-k8s.io/depth' && variables.labels[k] == '0'))
    name: set
  - expression: >-
      variables.oldLabels.filter(k, k.endsWith('.tree.hnc.x-k8s.io/depth') && !(k in
      variables.labels))
    name: removed
  - expression: "!(object.metadata.name in [\"coppice-system\",\"hnc-system\",\"kube-node-lease\",\"kube-public\",\"kube-system\"])"
    name: isManaged
  - expression: >-
      authorizer.group('hnc.x-k8s.io').resource('hierarchyconfigurations').check('update').allowed()
    name: isClusterAdmin
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{},"f:variables":{"k:{\"name\":\"administers\"}":{},"k:{\"name\":\"isConfined\"}":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-owners-namespaces
  uid: 85c061c1-be1d-485a-928c-571b414fa9ef
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      resources:
      - namespaces
      scope: "*"
  validations:
  - expression: >-
      object.metadata.?labels[?'coppice.dev/tenant'].hasValue() ||
      !variables.isConfined || variables.administers
    messageExpression: "'an owner\\'s namespaces must be in a tenant, and Coppice has not put this one in any'"
    reason: Forbidden
  variables:
  - expression: >-
      authorizer.group('coppice.dev').resource('tenants').check('own').allowed() &&
      !authorizer.group('').resource('namespaces').check('update').allowed()
    name: isConfined
  - expression: authorizer.group('coppice.dev').resource('tenants').check('update').allowed()
    name: administers
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-package-objects
  uid: 8c5972f5-b506-4fc3-b37f-31bbfcfbe227
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - coppice-system
        - hnc-system
        - kube-node-lease
        - kube-public
        - kube-system
      matchLabels:
        hnc.x-k8s.io/included-namespace: "true"
    objectSelector:
      matchLabels:
        coppice.dev/provider: package
    resourceRules:
    - apiGroups:
      - rbac.authorization.k8s.io
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - roles
      scope: "*"
    - apiGroups:
      - rbac.authorization.k8s.io
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - rolebindings
      scope: "*"
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - serviceaccounts
      scope: "*"
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - configmaps
      scope: "*"
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - services
      scope: "*"
    - apiGroups:
      - apps
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - deployments
      scope: "*"
  validations:
  - expression: >-
      request.operation == 'DELETE' &&
      (has(namespaceObject.metadata.deletionTimestamp) || has(oldObject.metadata.deletionTimestamp)) || request.operation == 'UPDATE'
      && dyn(object).all(k, k in ['metadata', 'status'] || k in dyn(oldObject) &&
      dyn(object)[k] == dyn(oldObject)[k]) && dyn(oldObject).all(k, k in ['metadata',
      'status'] || k in dyn(object)) && object.metadata.?labels.orValue({}).all(k, k in
      ["local"] || k in oldObject.metadata.?labels.orValue({}) &&
      object.metadata.?labels.orValue({})[k] == oldObject.metadata.?labels.orValue({})[k]) &&
      oldObject.metadata.?labels.orValue({}).all(k, k in ["local"] || k in
      object.metadata.?labels.orValue({})) && object.metadata.?annotations.orValue({}).all(k, k in
      ["kubectl.kubernetes.io/last-applied-configuration","local-note"] || k in
      oldObject.metadata.?annotations.orValue({}) && object.metadata.?annotations.orValue({})[k] ==
      oldObject.metadata.?annotations.orValue({})[k]) &&
      oldObject.metadata.?annotations.orValue({}).all(k, k in ["kubectl.kubernetes.io/last-applied-configuration","local-note"]
      || k in object.metadata.?annotations.orValue({})) &&
      (object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences || request.userInfo.username ==
      'system:serviceaccount:kube-system:generic-garbage-collector') &&
      object.metadata.?finalizers.orValue([]).all(f, f in oldObject.metadata.?finalizers.orValue([])) ||
      authorizer.group(request.resource.group).resource(request.resource.resource).check(request.operation.lowerAscii()).allowed()
    messageExpression: "'objects labelled coppice.dev/provider=package come from a PackageInstall; change or delete that'"
    reason: Forbidden
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-package-records
  uid: 1c278b65-13b5-49ad-b294-69b0ce4c64f6
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - coppice.dev
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - packageinstalls/status
      scope: "*"
  validations:
  - expression: authorizer.group('coppice.dev').resource('packages').check('update').allowed()
    messageExpression: "'only Coppice writes the status of a PackageInstall'"
    reason: Forbidden
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{},"f:variables":{"k:{\"name\":\"parent\"}":{},"k:{\"name\":\"parents\"}":{},"k:{\"name\":\"verb\"}":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-quotas
  uid: 3a62fd02-fbb6-4283-8c6d-81bcbc2215aa
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - coppice-system
        - hnc-system
        - kube-node-lease
        - kube-public
        - kube-system
      matchLabels:
        hnc.x-k8s.io/included-namespace: "true"
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - hnc.x-k8s.io
      apiVersions:
      - "*"
      operations:
      - UPDATE
      - DELETE
      resources:
      - hierarchicalresourcequotas
      scope: "*"
  validations:
  - expression: >-
      request.operation == 'DELETE' &&
      (has(namespaceObject.metadata.deletionTimestamp) || has(oldObject.metadata.deletionTimestamp)) || request.operation == 'UPDATE'
      && object.?spec == oldObject.?spec && object.?status == oldObject.?status &&
      object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences ||
      authorizer.group('hnc.x-k8s.io').resource('hierarchicalresourcequotas').namespace(variables.parent).check(variables.verb).allowed()
    messageExpression: "'cannot ' + variables.verb + ' this quota without the right to ' + variables.verb + ' quotas in ' + (variables.parent == '' ? 'every namespace' : 'the parent namespace \"' + variables.parent + '\"')"
    reason: Forbidden
  - expression: >-
      request.operation == 'DELETE' || object.?status.?ledger.?uid.orValue('') !=
      object.metadata.uid || object.?status.?ledger == oldObject.?status.?ledger
    messageExpression: "'only Coppice writes status.ledger; leave the status out'"
    reason: Forbidden
  variables:
  - expression: >-
      namespaceObject.metadata.labels.filter(k,
      k.endsWith('.tree.hnc.x-k8s.io/depth') && namespaceObject.metadata.labels[k] == '1')
    name: parents
  - expression: "variables.parents.size() == 1 ? variables.parents[0].replace('.tree.hnc.x-k8s.io/depth', '') : ''"
    name: parent
  - expression: request.operation.lowerAscii()
    name: verb
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-tenant-deletion
  uid: 59d4970c-341e-46f3-b97e-554c08452525
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - coppice.dev
      apiVersions:
      - "*"
      operations:
      - DELETE
      resources:
      - tenants
      scope: "*"
  validations:
  - expression: >-
      has(oldObject.metadata.deletionTimestamp) ||
      !oldObject.spec.?preventDeletion.orValue(false)
    messageExpression: "'cannot delete tenant \"' + oldObject.metadata.name + '\" while spec.preventDeletion is set'"
    reason: Forbidden
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-tenant-lifetime
  uid: 911ad9d1-a286-4066-b968-417b12b375ed
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - coppice.dev
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - tenants
      scope: "*"
  validations:
  - expression: "object.metadata.?ownerReferences.orValue([]) == (request.operation == 'CREATE' ? [] : oldObject.metadata.?ownerReferences.orValue([])) && object.metadata.?finalizers.orValue([]) == (request.operation == 'CREATE' ? [] : oldObject.metadata.?finalizers.orValue([])) || authorizer.group('coppice.dev').resource('tenants').check('update').allowed()"
    messageExpression: "'changing the ownerReferences or finalizers of a Tenant needs the right to update every Tenant'"
    reason: Forbidden
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"provided\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-tenant-objects
  uid: ed3e223b-14b6-4a83-8480-e9d433fa7d71
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "(request.operation == 'DELETE' ? oldObject : object).metadata.name.startsWith('coppice.tenant.') || (request.operation == 'DELETE' ? oldObject : object).metadata.?labels[?'coppice.dev/provider'].orValue('') == 'tenant'"
    name: provided
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - coppice-system
        - hnc-system
        - kube-node-lease
        - kube-public
        - kube-system
      matchLabels:
        hnc.x-k8s.io/included-namespace: "true"
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - rbac.authorization.k8s.io
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - rolebindings
      scope: "*"
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - limitranges
      scope: "*"
    - apiGroups:
      - networking.k8s.io
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - networkpolicies
      scope: "*"
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - resourcequotas
      scope: "*"
    - apiGroups:
      - hnc.x-k8s.io
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - hierarchicalresourcequotas
      scope: "*"
  validations:
  - expression: "request.operation == 'DELETE' || (request.operation == 'DELETE' ? oldObject : object).metadata.name.startsWith('coppice.tenant.')"
    messageExpression: "'the label coppice.dev/provider is for the objects that Coppice makes'"
    reason: Forbidden
  - expression: >-
      request.operation != 'UPDATE' || dyn(object).all(k, k in ['metadata', 'status']
      || k in dyn(oldObject) && dyn(object)[k] == dyn(oldObject)[k]) &&
      dyn(oldObject).all(k, k in ['metadata', 'status'] || k in dyn(object)) &&
      object.metadata.?labels.orValue({}).all(k, k in ["local"] || k in
      oldObject.metadata.?labels.orValue({}) && object.metadata.?labels.orValue({})[k] ==
      oldObject.metadata.?labels.orValue({})[k]) && oldObject.metadata.?labels.orValue({}).all(k, k in ["local"] || k in
      object.metadata.?labels.orValue({})) &&
      object.metadata.?annotations.orValue({}).all(k, k in ["kubectl.kubernetes.io/last-applied-configuration","local-note"] ||
      k in oldObject.metadata.?annotations.orValue({}) &&
      object.metadata.?annotations.orValue({})[k] == oldObject.metadata.?annotations.orValue({})[k]) &&
      oldObject.metadata.?annotations.orValue({}).all(k, k in
      ["kubectl.kubernetes.io/last-applied-configuration","local-note"] || k in object.metadata.?annotations.orValue({}))
      && (object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences ||
      request.userInfo.username ==
      'system:serviceaccount:kube-system:generic-garbage-collector') && object.metadata.?finalizers.orValue([]).all(f, f in
      oldObject.metadata.?finalizers.orValue([]))
    messageExpression: "'cannot modify an object that comes from a Tenant; change the Tenant'"
    reason: Forbidden
  - expression: >-
      request.operation == 'UPDATE' || request.operation == 'DELETE' &&
      (has(namespaceObject.metadata.deletionTimestamp) || has(oldObject.metadata.deletionTimestamp))
      || authorizer.group('coppice.dev').resource('tenants').check('update').allowed()
    messageExpression: "'objects named coppice.tenant.* come from a Tenant; change the Tenant'"
    reason: Forbidden
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchConstraints":{},"f:validations":{},"f:variables":{"k:{\"name\":\"counts\"}":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-tenant-quotas
  uid: e0f348d2-8d10-49d1-8325-7c6e578f3209
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: coppice.dev/tenant
        operator: Exists
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - resourcequotas
      scope: "*"
    - apiGroups:
      - hnc.x-k8s.io
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - hierarchicalresourcequotas
      scope: "*"
  validations:
  - expression: >-
      variables.counts.size() == 0 ||
      authorizer.group('coppice.dev').resource('tenants').check('update').allowed()
    messageExpression: "'a limit on ' + variables.counts[0] + ' could keep the restrictions of a tenant out, and needs the right to update every Tenant'"
    reason: Forbidden
  variables:
  - expression: "[\"count/hierarchicalresourcequotas.hnc.x-k8s.io\",\"count/limitranges\",\"count/networkpolicies.networking.k8s.io\",\"count/resourcequotas\",\"resourcequotas\"].filter(k, dyn(object).?spec.?hard[?k].hasValue() && (request.operation == 'CREATE' || dyn(object).spec != dyn(oldObject).?spec.orValue({})))"
    name: counts
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-config
  uid: 09e3e686-b39d-4257-8cb2-a092e74ee812
spec:
  policyName: coppice-config
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-copies
  uid: 5a77063d-6077-4c8b-a37c-a0f28b1d3070
spec:
  policyName: coppice-copies
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Warn\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-futile-edits
  uid: 4dc3f07e-326a-458f-983b-fa18646e9cf4
spec:
  policyName: coppice-futile-edits
  validationActions:
  - Warn
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-generated-quotas
  uid: 10f02e8b-e88c-43fe-b4c7-78e6fc022deb
spec:
  policyName: coppice-generated-quotas
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-guardrail-claims
  uid: 30875088-604b-4619-b633-5a9e2d3e2bd0
spec:
  policyName: coppice-guardrail-claims
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:06Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:06Z"}]
  name: coppice-guardrail-cordon
  uid: 6619952b-2f80-4fbc-9208-4724bb496bdf
spec:
  policyName: coppice-guardrail-cordon
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:06Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:06Z"}]
  name: coppice-guardrail-ingresses
  uid: 233e6c8c-9e70-4f0c-a721-5d3d268e1359
spec:
  policyName: coppice-guardrail-ingresses
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:06Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:06Z"}]
  name: coppice-guardrail-namespaces
  uid: f9b76123-e4e5-442b-85f7-b70d887684c7
spec:
  policyName: coppice-guardrail-namespaces
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-guardrail-placement
  uid: 03e59022-49a7-4b1d-b593-d4a31d098008
spec:
  policyName: coppice-guardrail-placement
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-guardrail-pods
  uid: f03b392e-e36e-44a3-bb0a-2b20c2741b64
spec:
  policyName: coppice-guardrail-pods
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:06Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:06Z"}]
  name: coppice-guardrail-services
  uid: 3157b650-0951-484f-81aa-e10663f16514
spec:
  policyName: coppice-guardrail-services
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-membership
  uid: 2dbba000-7751-4c7b-8522-89146d77e147
spec:
  policyName: coppice-membership
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-namespaces
  uid: cf5dc530-82b8-4903-8cc8-64d1155a26db
spec:
  policyName: coppice-namespaces
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-owners-namespaces
  uid: 766fd3c5-6fc9-4f60-8266-c765e6a844d9
spec:
  policyName: coppice-owners-namespaces
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-package-objects
  uid: 48ced830-7dae-4ecf-9d8c-6ce5eec68570
spec:
  policyName: coppice-package-objects
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-package-records
  uid: 457f4e16-e8c5-4431-9daa-b4f730fe34dd
spec:
  policyName: coppice-package-records
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-quotas
  uid: c3b8e5c7-7ce6-489e-b5fb-222216456949
spec:
  policyName: coppice-quotas
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-tenant-deletion
  uid: 487e4d7a-673a-46fc-9c06-52386fe4ff37
spec:
  policyName: coppice-tenant-deletion
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-tenant-lifetime
  uid: 690cd508-95dd-4139-b9f2-193143ee4627
spec:
  policyName: coppice-tenant-lifetime
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"}]
  name: coppice-tenant-objects
  uid: 88c0dfb8-3e46-47ec-9161-e8db6a349a9d
spec:
  policyName: coppice-tenant-objects
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  creationTimestamp: "2026-12-30T00:07:05Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:spec":{"f:policyName":{},"f:validationActions":{"v:\"Deny\"":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:05Z"}]
  name: coppice-tenant-quotas
  uid: 28063e91-36c4-4c79-97ac-de3038b33612
spec:
  policyName: coppice-tenant-quotas
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  annotations:
    coppice.dev/tuning: "{\"excluded\":[\"coppice-system\",\"hnc-system\",\"kube-node-lease\",\"kube-public\",\"kube-system\"],\"included\":null,\"kinds\":{\"\":[\"configmaps\",\"secrets\"],\"rbac.authorization.k8s.io\":[\"rolebindings\",\"roles\"]},\"managedAnnotations\":[\"^team.example.com/contact$\"],\"managedLabels\":[\"^team.example.com/cost$\"],\"noPropagationLabels\":[[\"stays\",\"true\"]],\"quotaFailurePolicy\":\"Ignore\",\"unpropagatedAnnotations\":[\"local-note\"],\"unpropagatedLabels\":[\"local\"]}"
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 3
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:webhooks":{"k:{\"name\":\"copies.hnc.x-k8s.io\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:sideEffects":{},"f:timeoutSeconds":{}},"k:{\"name\":\"delete.hierarchyconfigurations.hnc.x-k8s.io\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:rules":{},"f:sideEffects":{},"f:timeoutSeconds":{}},"k:{\"name\":\"delete.subnamespaceanchors.hnc.x-k8s.io\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:rules":{},"f:sideEffects":{},"f:timeoutSeconds":{}},"k:{\"name\":\"hierarchyconfigurations.hnc.x-k8s.io\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:rules":{},"f:sideEffects":{},"f:timeoutSeconds":{}},"k:{\"name\":\"hncconfigurations.hnc.x-k8s.io\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:rules":{},"f:sideEffects":{},"f:timeoutSeconds":{}},"k:{\"name\":\"hrq.hnc.x-k8s.io\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:rules":{},"f:sideEffects":{},"f:timeoutSeconds":{}},"k:{\"name\":\"namespaces.hnc.x-k8s.io\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:rules":{},"f:sideEffects":{},"f:timeoutSeconds":{}},"k:{\"name\":\"objects.hnc.x-k8s.io\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:sideEffects":{},"f:timeoutSeconds":{}},"k:{\"name\":\"resourcesquotasstatus.hnc.x-k8s.io\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:rules":{},"f:sideEffects":{},"f:timeoutSeconds":{}},"k:{\"name\":\"subnamespaceanchors.hnc.x-k8s.io\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:rules":{},"f:sideEffects":{},"f:timeoutSeconds":{}},"k:{\"name\":\"tenants.coppice.dev\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:rules":{},"f:sideEffects":{},"f:timeoutSeconds":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"},{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:coppice.dev/tuning":{}}},"f:webhooks":{"k:{\"name\":\"copies.hnc.x-k8s.io\"}":{"f:clientConfig":{"f:caBundle":{}},"f:rules":{}},"k:{\"name\":\"delete.hierarchyconfigurations.hnc.x-k8s.io\"}":{"f:clientConfig":{"f:caBundle":{}}},"k:{\"name\":\"delete.subnamespaceanchors.hnc.x-k8s.io\"}":{"f:clientConfig":{"f:caBundle":{}}},"k:{\"name\":\"hierarchyconfigurations.hnc.x-k8s.io\"}":{"f:clientConfig":{"f:caBundle":{}}},"k:{\"name\":\"hncconfigurations.hnc.x-k8s.io\"}":{"f:clientConfig":{"f:caBundle":{}}},"k:{\"name\":\"hrq.hnc.x-k8s.io\"}":{"f:clientConfig":{"f:caBundle":{}}},"k:{\"name\":\"namespaces.hnc.x-k8s.io\"}":{"f:clientConfig":{"f:caBundle":{}}},"k:{\"name\":\"objects.hnc.x-k8s.io\"}":{"f:clientConfig":{"f:caBundle":{}},"f:rules":{}},"k:{\"name\":\"resourcesquotasstatus.hnc.x-k8s.io\"}":{"f:clientConfig":{"f:caBundle":{}}},"k:{\"name\":\"subnamespaceanchors.hnc.x-k8s.io\"}":{"f:clientConfig":{"f:caBundle":{}}},"k:{\"name\":\"tenants.coppice.dev\"}":{"f:clientConfig":{"f:caBundle":{}}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: coppice-validating-webhook-configuration
  uid: 3a13c1d3-4f20-4e95-908e-812db1e2bbe0
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/validate-hnc-x-k8s-io-v1alpha2-hierarchyconfigurations
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "request.operation == 'CREATE' ? (true) : request.operation == 'UPDATE' ? (object.?spec != oldObject.?spec) : (false)"
    name: relevant
  matchPolicy: Equivalent
  name: hierarchyconfigurations.hnc.x-k8s.io
  namespaceSelector: {}
  objectSelector: {}
  rules:
  - apiGroups:
    - hnc.x-k8s.io
    apiVersions:
    - "*"
    operations:
    - CREATE
    - UPDATE
    resources:
    - hierarchyconfigurations
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/validate-hnc-x-k8s-io-v1alpha2-subnamespaceanchors
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "request.operation == 'CREATE' ? (true) : request.operation == 'UPDATE' ? (object.?spec != oldObject.?spec) : (false)"
    name: relevant
  matchPolicy: Equivalent
  name: subnamespaceanchors.hnc.x-k8s.io
  namespaceSelector: {}
  objectSelector: {}
  rules:
  - apiGroups:
    - hnc.x-k8s.io
    apiVersions:
    - "*"
    operations:
    - CREATE
    - UPDATE
    resources:
    - subnamespaceanchors
    scope: "*"
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/validate-v1-namespace
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "request.operation == 'CREATE' && (object.metadata.?labels.orValue({}).exists(k, k in [\"coppice.dev/tenant\",\"coppice.dev/root-of\",\"coppice.dev/cordoned\"]) || object.metadata.?annotations.orValue({}).exists(k, k == 'coppice.dev/initial-parent' || k.contains('.guardrails.coppice.dev/'))) || !((request.operation == 'DELETE' ? oldObject : object).metadata.name in [\"coppice-system\",\"hnc-system\",\"kube-node-lease\",\"kube-public\",\"kube-system\"]) && (request.operation == 'CREATE' ? (object.metadata.?annotations[?'hnc.x-k8s.io/subnamespace-of'].hasValue() || object.metadata.?annotations[?'hnc.x-k8s.io/managed-by'].hasValue()) : request.operation == 'UPDATE' ? (!has(oldObject.metadata.deletionTimestamp) && (object.metadata.?annotations[?'hnc.x-k8s.io/subnamespace-of'] != oldObject.metadata.?annotations[?'hnc.x-k8s.io/subnamespace-of'] || object.metadata.?annotations[?'hnc.x-k8s.io/managed-by'] != oldObject.metadata.?annotations[?'hnc.x-k8s.io/managed-by'] || object.metadata.?annotations[?'hnc.x-k8s.io/managed-by'].hasValue() && object.metadata.?labels != oldObject.metadata.?labels)) : (!has(oldObject.metadata.deletionTimestamp)))"
    name: relevant
  matchPolicy: Equivalent
  name: namespaces.hnc.x-k8s.io
  namespaceSelector: {}
  objectSelector: {}
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - "*"
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - namespaces
    - namespaces/status
    - namespaces/finalize
    scope: "*"
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/validate-hnc-x-k8s-io-v1alpha2-hncconfigurations
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "request.operation == 'CREATE' ? (true) : request.operation == 'UPDATE' ? (object.?spec != oldObject.?spec) : (false)"
    name: relevant
  matchPolicy: Equivalent
  name: hncconfigurations.hnc.x-k8s.io
  namespaceSelector: {}
  objectSelector: {}
  rules:
  - apiGroups:
    - hnc.x-k8s.io
    apiVersions:
    - "*"
    operations:
    - CREATE
    - UPDATE
    resources:
    - hncconfigurations
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/validate-objects
  failurePolicy: Ignore
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "request.operation == 'CREATE' ? (true) : request.operation == 'UPDATE' ? (object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations) : (false)"
    name: relevant
  matchPolicy: Equivalent
  name: objects.hnc.x-k8s.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - coppice-system
      - hnc-system
      - kube-node-lease
      - kube-public
      - kube-system
    matchLabels:
      hnc.x-k8s.io/included-namespace: "true"
  objectSelector:
    matchExpressions:
    - key: hnc.x-k8s.io/inherited-from
      operator: DoesNotExist
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - "*"
    operations:
    - CREATE
    - UPDATE
    resources:
    - configmaps
    - secrets
    scope: "*"
  - apiGroups:
    - rbac.authorization.k8s.io
    apiVersions:
    - "*"
    operations:
    - CREATE
    - UPDATE
    resources:
    - rolebindings
    - roles
    scope: "*"
  sideEffects: None
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/validate-copies
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "true"
    name: relevant
  matchPolicy: Equivalent
  name: copies.hnc.x-k8s.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - coppice-system
      - hnc-system
      - kube-node-lease
      - kube-public
      - kube-system
    matchLabels:
      hnc.x-k8s.io/included-namespace: "true"
  objectSelector:
    matchExpressions:
    - key: hnc.x-k8s.io/inherited-from
      operator: Exists
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - "*"
    operations:
    - CREATE
    resources:
    - configmaps
    - secrets
    scope: "*"
  - apiGroups:
    - rbac.authorization.k8s.io
    apiVersions:
    - "*"
    operations:
    - CREATE
    resources:
    - rolebindings
    - roles
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/validate-hnc-x-k8s-io-v1alpha2-hrq
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "request.operation == 'CREATE' ? (true) : request.operation == 'UPDATE' ? (object.?spec != oldObject.?spec) : (false)"
    name: relevant
  matchPolicy: Equivalent
  name: hrq.hnc.x-k8s.io
  namespaceSelector: {}
  objectSelector: {}
  rules:
  - apiGroups:
    - hnc.x-k8s.io
    apiVersions:
    - "*"
    operations:
    - CREATE
    - UPDATE
    resources:
    - hierarchicalresourcequotas
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/validate-hnc-x-k8s-io-v1alpha2-resourcequotasstatus
  failurePolicy: Ignore
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: request.userInfo.username == 'system:apiserver'
    name: relevant
  matchPolicy: Equivalent
  name: resourcesquotasstatus.hnc.x-k8s.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - coppice-system
      - hnc-system
      - kube-node-lease
      - kube-public
      - kube-system
    matchLabels:
      hnc.x-k8s.io/included-namespace: "true"
  objectSelector:
    matchLabels:
      hnc.x-k8s.io/hrq: "true"
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - "*"
    operations:
    - UPDATE
    resources:
    - resourcequotas/status
    scope: "*"
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/validate-tenants
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "request.operation == 'CREATE' ? (true) : request.operation == 'UPDATE' ? (object.?spec != oldObject.?spec) : (!authorizer.group('coppice.dev').resource('tenants').check('update').allowed())"
    name: relevant
  matchPolicy: Equivalent
  name: tenants.coppice.dev
  namespaceSelector: {}
  objectSelector: {}
  rules:
  - apiGroups:
    - coppice.dev
    apiVersions:
    - "*"
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - tenants
    scope: "*"
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/validate-hnc-x-k8s-io-v1alpha2-hierarchyconfigurations
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "!has(oldObject.metadata.deletionTimestamp) && !(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager'])"
    name: relevant
  matchPolicy: Equivalent
  name: delete.hierarchyconfigurations.hnc.x-k8s.io
  namespaceSelector:
    matchExpressions:
    - key: coppice.dev/terminating
      operator: DoesNotExist
  objectSelector: {}
  rules:
  - apiGroups:
    - hnc.x-k8s.io
    apiVersions:
    - "*"
    operations:
    - DELETE
    resources:
    - hierarchyconfigurations
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/validate-hnc-x-k8s-io-v1alpha2-subnamespaceanchors
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "!has(oldObject.metadata.deletionTimestamp) && !(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager'])"
    name: relevant
  matchPolicy: Equivalent
  name: delete.subnamespaceanchors.hnc.x-k8s.io
  namespaceSelector:
    matchExpressions:
    - key: coppice.dev/terminating
      operator: DoesNotExist
  objectSelector: {}
  rules:
  - apiGroups:
    - hnc.x-k8s.io
    apiVersions:
    - "*"
    operations:
    - DELETE
    resources:
    - subnamespaceanchors
    scope: "*"
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  annotations:
    coppice.dev/tuning: "{\"excluded\":[\"coppice-system\",\"hnc-system\",\"kube-node-lease\",\"kube-public\",\"kube-system\"],\"included\":null,\"kinds\":{\"\":[\"configmaps\",\"secrets\"],\"rbac.authorization.k8s.io\":[\"rolebindings\",\"roles\"]},\"managedAnnotations\":[\"^team.example.com/contact$\"],\"managedLabels\":[\"^team.example.com/cost$\"],\"noPropagationLabels\":[[\"stays\",\"true\"]],\"quotaFailurePolicy\":\"Ignore\",\"unpropagatedAnnotations\":[\"local-note\"],\"unpropagatedLabels\":[\"local\"]}"
  creationTimestamp: "2026-12-30T00:07:04Z"
  generation: 2
  labels:
    app.kubernetes.io/part-of: coppice
  managedFields: [{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:app.kubernetes.io/part-of":{}}},"f:webhooks":{"k:{\"name\":\"joining.coppice.dev\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:reinvocationPolicy":{},"f:rules":{},"f:sideEffects":{},"f:timeoutSeconds":{}},"k:{\"name\":\"namespacelabel.hnc.x-k8s.io\"}":{".":{},"f:admissionReviewVersions":{},"f:clientConfig":{"f:url":{}},"f:failurePolicy":{},"f:matchConditions":{"k:{\"name\":\"not-the-controller\"}":{".":{},"f:expression":{},"f:name":{}},"k:{\"name\":\"relevant\"}":{".":{},"f:expression":{},"f:name":{}}},"f:matchPolicy":{},"f:name":{},"f:namespaceSelector":{},"f:objectSelector":{},"f:reinvocationPolicy":{},"f:rules":{},"f:sideEffects":{},"f:timeoutSeconds":{}}}},"manager":"coppice-install","operation":"Apply","time":"2026-12-30T00:07:04Z"},{"apiVersion":"admissionregistration.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:coppice.dev/tuning":{}}},"f:webhooks":{"k:{\"name\":\"joining.coppice.dev\"}":{"f:clientConfig":{"f:caBundle":{}}},"k:{\"name\":\"namespacelabel.hnc.x-k8s.io\"}":{"f:clientConfig":{"f:caBundle":{}}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:23Z"}]
  name: coppice-mutating-webhook-configuration
  uid: c0a3a207-5a43-477e-84fa-4705235bc4db
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/mutate-namespace
  failurePolicy: Ignore
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: "request.operation == 'CREATE' ? (true) : request.operation == 'UPDATE' ? (object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations) : (false)"
    name: relevant
  matchPolicy: Equivalent
  name: namespacelabel.hnc.x-k8s.io
  namespaceSelector: {}
  objectSelector: {}
  reinvocationPolicy: Never
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - "*"
    operations:
    - CREATE
    - UPDATE
    resources:
    - namespaces
    scope: "*"
  sideEffects: None
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    caBundle: >-
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJZVENDQVFlZ0F3SUJBZ0lVVEFxcTN2T25zT1luaHltS1FBVTlLT2xaRUU0d0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S1kyOXdjR2xqWlMxallUQWVGdzAzTlRBeE1ERXdNREF3TURCYUZ3MHpOakF4TURFdwpNREF3TURCYU1CVXhFekFSQmdOVkJBTU1DbU52Y0hCcFkyVXRZMkV3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFRaW4xMnQxSC9UVFBQUVcrb3VlU1V2Y3hiR0dHU1dLU0hHRERSZ2NVMDhxWFZtYkwrdkEyOHQKYTdyYTNodmx5bnIwMEZ3TlgxV0luQkxTQXJWRlIwNitvelV3TXpBZEJnTlZIUTRFRmdRVUJucTcxNVVNSVJwYwpyTldjYUxJYi96aUhCWjB3RWdZRFZSMFRBUUgvQkFnd0JnRUIvd0lCQURBS0JnZ3Foa2pPUFFRREFnTklBREJGCkFpQVFvMi9KK25NOEV0WHBhb3htM0ZKM2dJcXpOVnhRUCtyOFRnTGdVOTBFcVFJaEFMNHIxUlM5RTIzR3lzSWMKWnYzOWZlNXh4ZGtqZUwzbnI3bElTY0ttV05XUgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    url: https://webhook-url.invalid/mutate-joining
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != "system:serviceaccount:coppice-system:coppice"
    name: not-the-controller
  - expression: >-
      object.metadata.?labels[?'coppice.dev/tenant'].hasValue() ||
      object.metadata.?annotations[?'hnc.x-k8s.io/subnamespace-of'].hasValue() ||
      authorizer.group('coppice.dev').resource('tenants').check('own').allowed() &&
      !authorizer.group('').resource('namespaces').check('update').allowed()
    name: relevant
  matchPolicy: Equivalent
  name: joining.coppice.dev
  namespaceSelector: {}
  objectSelector: {}
  reinvocationPolicy: Never
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - "*"
    operations:
    - CREATE
    resources:
    - namespaces
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
