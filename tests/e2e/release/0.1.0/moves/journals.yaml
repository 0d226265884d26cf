---
apiVersion: v1
data:
  journal: "{\"format\":1,\"id\":\"d9d675775d14bc92\",\"phase\":\"Copying\",\"request\":{\"selection\":{\"subtree\":{\"top\":\"aborted\",\"tenant\":null}},\"purpose\":\"Move\",\"parent\":null,\"consent\":{\"volumes\":null,\"controllersStopped\":[],\"discard\":[],\"dropMissingOwners\":false,\"acceptChanges\":false}},\"target\":\"e861b19c-f826-4dde-b71a-c3f146f87f8c\",\"namespaces\":[\"aborted\",\"aborted-sub\"],\"kinds\":[{\"group\":\"\",\"version\":\"v1\",\"plural\":\"configmaps\",\"kind\":\"ConfigMap\"},{\"group\":\"\",\"version\":\"v1\",\"plural\":\"namespaces\",\"kind\":\"Namespace\"},{\"group\":\"\",\"version\":\"v1\",\"plural\":\"secrets\",\"kind\":\"Secret\"},{\"group\":\"batch\",\"version\":\"v1\",\"plural\":\"cronjobs\",\"kind\":\"CronJob\"},{\"group\":\"hnc.x-k8s.io\",\"version\":\"v1alpha2\",\"plural\":\"hierarchyconfigurations\",\"kind\":\"HierarchyConfiguration\"},{\"group\":\"hnc.x-k8s.io\",\"version\":\"v1alpha2\",\"plural\":\"subnamespaceanchors\",\"kind\":\"SubnamespaceAnchor\"}],\"sourceHolds\":[{\"place\":{\"resource\":{\"group\":\"batch\",\"version\":\"v1\",\"plural\":\"cronjobs\",\"kind\":\"CronJob\"},\"namespace\":\"aborted-sub\",\"name\":\"x\"},\"uid\":\"1287ca94-db3e-4131-8f5f-1a0a811dea2f\",\"pause\":{\"spec\":{\"suspend\":true}},\"restore\":{\"spec\":{\"suspend\":false}},\"managedFields\":[{\"apiVersion\":\"batch/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:spec\":{\"f:concurrencyPolicy\":{},\"f:failedJobsHistoryLimit\":{},\"f:jobTemplate\":{\"f:spec\":{\"f:template\":{\"f:spec\":{\"f:containers\":{\"k:{\\\"name\\\":\\\"c\\\"}\":{\".\":{},\"f:image\":{},\"f:imagePullPolicy\":{},\"f:name\":{},\"f:resources\":{},\"f:terminationMessagePath\":{},\"f:terminationMessagePolicy\":{}}},\"f:dnsPolicy\":{},\"f:restartPolicy\":{},\"f:schedulerName\":{},\"f:securityContext\":{},\"f:terminationGracePeriodSeconds\":{}}}}},\"f:schedule\":{},\"f:successfulJobsHistoryLimit\":{},\"f:suspend\":{}}},\"manager\":\"ureq\",\"operation\":\"Update\",\"time\":\"2026-12-30T00:07:27Z\"}]}],\"targetHolds\":[],\"doomed\":{}}"
  parts: ""
  serial: b9df6cbc
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-30T00:07:31Z"
  labels:
    coppice.dev/journal: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:journal":{},"f:parts":{},"f:serial":{}},"f:metadata":{"f:labels":{".":{},"f:coppice.dev/journal":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:32Z"}]
  name: coppice-move.subtree.aborted
  namespace: kube-system
  uid: 8d818c7a-80e3-43aa-a9d1-8f7cdc70313d
---
apiVersion: v1
data:
  journal: "{\"format\":1,\"id\":\"8ba942f52d63c17d\",\"phase\":\"Starting\",\"request\":{\"selection\":{\"subtree\":{\"top\":\"committed\",\"tenant\":null}},\"purpose\":\"Move\",\"parent\":null,\"consent\":{\"volumes\":null,\"controllersStopped\":[],\"discard\":[],\"dropMissingOwners\":false,\"acceptChanges\":false}},\"target\":\"e861b19c-f826-4dde-b71a-c3f146f87f8c\",\"namespaces\":[\"committed\",\"committed-sub\"],\"kinds\":[{\"group\":\"\",\"version\":\"v1\",\"plural\":\"configmaps\",\"kind\":\"ConfigMap\"},{\"group\":\"\",\"version\":\"v1\",\"plural\":\"namespaces\",\"kind\":\"Namespace\"},{\"group\":\"\",\"version\":\"v1\",\"plural\":\"secrets\",\"kind\":\"Secret\"},{\"group\":\"batch\",\"version\":\"v1\",\"plural\":\"cronjobs\",\"kind\":\"CronJob\"},{\"group\":\"hnc.x-k8s.io\",\"version\":\"v1alpha2\",\"plural\":\"hierarchyconfigurations\",\"kind\":\"HierarchyConfiguration\"},{\"group\":\"hnc.x-k8s.io\",\"version\":\"v1alpha2\",\"plural\":\"subnamespaceanchors\",\"kind\":\"SubnamespaceAnchor\"}],\"sourceHolds\":[],\"targetHolds\":[{\"place\":{\"resource\":{\"group\":\"batch\",\"version\":\"v1\",\"plural\":\"cronjobs\",\"kind\":\"CronJob\"},\"namespace\":\"committed-sub\",\"name\":\"x\"},\"uid\":\"420537dc-92a5-4327-8303-5ffdd20f1b9b\",\"pause\":{\"spec\":{\"suspend\":true}},\"restore\":{\"spec\":{\"suspend\":false}},\"managedFields\":[{\"apiVersion\":\"batch/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:spec\":{\"f:concurrencyPolicy\":{},\"f:failedJobsHistoryLimit\":{},\"f:jobTemplate\":{\"f:spec\":{\"f:template\":{\"f:spec\":{\"f:containers\":{\"k:{\\\"name\\\":\\\"c\\\"}\":{\".\":{},\"f:image\":{},\"f:imagePullPolicy\":{},\"f:name\":{},\"f:resources\":{},\"f:terminationMessagePath\":{},\"f:terminationMessagePolicy\":{}}},\"f:dnsPolicy\":{},\"f:restartPolicy\":{},\"f:schedulerName\":{},\"f:securityContext\":{},\"f:terminationGracePeriodSeconds\":{}}}}},\"f:schedule\":{},\"f:successfulJobsHistoryLimit\":{},\"f:suspend\":{}}},\"manager\":\"ureq\",\"operation\":\"Update\",\"time\":\"2026-12-30T00:07:28Z\"}]}],\"doomed\":{\"06d141fb-1a8d-45e1-adf4-4adbef273f48\":\"f49ff95d48607b915bcb\",\"1ac8e8d1-c2b4-4b43-80ec-f8e943243b43\":\"f84f82642d9870c6ba57\",\"49e428d7-db6e-4e35-a600-4180560258f5\":\"99a768ddf28e9b9edc50\",\"8cc3c0a3-0180-42a9-a9f0-f89cdf1a0a3b\":\"1c50d9baaa38a9f82d72\",\"d132493e-138c-4458-bef0-84e518292b44\":\"e6801f138eb4cc181ae8\",\"d4fcd132-c8c0-4be1-a3b6-893322dc9edf\":\"d7af40ea7531b41e5424\",\"d56d11b0-3ea5-437f-827c-b62edfecefe1\":\"34aa1a141f6b07103763\"}}"
  parts: ""
  serial: 1c0551de
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-30T00:07:35Z"
  labels:
    coppice.dev/journal: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:journal":{},"f:parts":{},"f:serial":{}},"f:metadata":{"f:labels":{".":{},"f:coppice.dev/journal":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:36Z"}]
  name: coppice-move.subtree.committed
  namespace: kube-system
  uid: c0663307-20c6-470a-a718-4cc0bbebc8cd
---
apiVersion: v1
data:
  journal: "{\"format\":1,\"id\":\"76b880e8f58ff3ce\",\"phase\":\"Copying\",\"request\":{\"selection\":{\"subtree\":{\"top\":\"resumed\",\"tenant\":null}},\"purpose\":\"Move\",\"parent\":null,\"consent\":{\"volumes\":null,\"controllersStopped\":[],\"discard\":[],\"dropMissingOwners\":false,\"acceptChanges\":false}},\"target\":\"e861b19c-f826-4dde-b71a-c3f146f87f8c\",\"namespaces\":[\"resumed\",\"resumed-sub\"],\"kinds\":[{\"group\":\"\",\"version\":\"v1\",\"plural\":\"configmaps\",\"kind\":\"ConfigMap\"},{\"group\":\"\",\"version\":\"v1\",\"plural\":\"namespaces\",\"kind\":\"Namespace\"},{\"group\":\"\",\"version\":\"v1\",\"plural\":\"secrets\",\"kind\":\"Secret\"},{\"group\":\"batch\",\"version\":\"v1\",\"plural\":\"cronjobs\",\"kind\":\"CronJob\"},{\"group\":\"hnc.x-k8s.io\",\"version\":\"v1alpha2\",\"plural\":\"hierarchyconfigurations\",\"kind\":\"HierarchyConfiguration\"},{\"group\":\"hnc.x-k8s.io\",\"version\":\"v1alpha2\",\"plural\":\"subnamespaceanchors\",\"kind\":\"SubnamespaceAnchor\"}],\"sourceHolds\":[{\"place\":{\"resource\":{\"group\":\"batch\",\"version\":\"v1\",\"plural\":\"cronjobs\",\"kind\":\"CronJob\"},\"namespace\":\"resumed-sub\",\"name\":\"x\"},\"uid\":\"b6fecd6d-7ce2-4506-9ea3-a2a8171f41a7\",\"pause\":{\"spec\":{\"suspend\":true}},\"restore\":{\"spec\":{\"suspend\":false}},\"managedFields\":[{\"apiVersion\":\"batch/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:spec\":{\"f:concurrencyPolicy\":{},\"f:failedJobsHistoryLimit\":{},\"f:jobTemplate\":{\"f:spec\":{\"f:template\":{\"f:spec\":{\"f:containers\":{\"k:{\\\"name\\\":\\\"c\\\"}\":{\".\":{},\"f:image\":{},\"f:imagePullPolicy\":{},\"f:name\":{},\"f:resources\":{},\"f:terminationMessagePath\":{},\"f:terminationMessagePolicy\":{}}},\"f:dnsPolicy\":{},\"f:restartPolicy\":{},\"f:schedulerName\":{},\"f:securityContext\":{},\"f:terminationGracePeriodSeconds\":{}}}}},\"f:schedule\":{},\"f:successfulJobsHistoryLimit\":{},\"f:suspend\":{}}},\"manager\":\"ureq\",\"operation\":\"Update\",\"time\":\"2026-12-30T00:07:28Z\"}]}],\"targetHolds\":[],\"doomed\":{}}"
  parts: ""
  serial: 2fc32c0b
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-30T00:07:33Z"
  labels:
    coppice.dev/journal: "true"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:journal":{},"f:parts":{},"f:serial":{}},"f:metadata":{"f:labels":{".":{},"f:coppice.dev/journal":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:33Z"}]
  name: coppice-move.subtree.resumed
  namespace: kube-system
  uid: 3d5ae041-933d-4ba4-acd3-6ed485464d13
