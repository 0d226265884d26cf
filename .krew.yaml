# A template: `.ci/release assets` fills in the words between @ signs.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: hns
spec:
  version: v@VERSION@
  homepage: "@HOMEPAGE@"
  shortDescription: Manage trees of namespaces
  description: |
    Creates subnamespaces, moves namespaces, and shows trees and their quotas,
    in a cluster that runs Coppice.
  platforms:
    - selector:
        matchLabels: {os: linux, arch: amd64}
      uri: "@HOMEPAGE@/releases/download/v@VERSION@/coppice-linux-amd64.tar.gz"
      sha256: "@SHA256 coppice-linux-amd64.tar.gz@"
      bin: kubectl-hns
      files:
        - {from: kubectl-hns, to: .}
        - {from: LICENSE, to: .}
    - selector:
        matchLabels: {os: linux, arch: arm64}
      uri: "@HOMEPAGE@/releases/download/v@VERSION@/coppice-linux-arm64.tar.gz"
      sha256: "@SHA256 coppice-linux-arm64.tar.gz@"
      bin: kubectl-hns
      files:
        - {from: kubectl-hns, to: .}
        - {from: LICENSE, to: .}
    - selector:
        matchLabels: {os: darwin, arch: amd64}
      uri: "@HOMEPAGE@/releases/download/v@VERSION@/coppice-darwin-amd64.tar.gz"
      sha256: "@SHA256 coppice-darwin-amd64.tar.gz@"
      bin: kubectl-hns
      files:
        - {from: kubectl-hns, to: .}
        - {from: LICENSE, to: .}
    - selector:
        matchLabels: {os: darwin, arch: arm64}
      uri: "@HOMEPAGE@/releases/download/v@VERSION@/coppice-darwin-arm64.tar.gz"
      sha256: "@SHA256 coppice-darwin-arm64.tar.gz@"
      bin: kubectl-hns
      files:
        - {from: kubectl-hns, to: .}
        - {from: LICENSE, to: .}
