apiVersion: v2
name: coppice
description: "Share Kubernetes clusters between teams: a team is a subtree of namespaces"
type: application
version: 0.1.0
appVersion: 0.1.0
# "-0" lets in versions such as 1.31.4-gke.1.
kubeVersion: ">=1.31.0-0"
keywords: [multi-tenancy, namespaces, hnc]
