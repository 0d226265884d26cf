name: Pull request

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: .ci/run
      - run: .ci/slow alerts
      - run: .ci/slow long

  dependencies:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: EmbarkStudios/cargo-deny-action@v2

  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: docker build --tag coppice:test .
      # The runner has kind, Helm and kubectl.
      - run: |
          kind create cluster --wait 5m
          kind load docker-image coppice:test
      - name: Install the chart
        run: |
          kubectl create namespace coppice-system
          kubectl label namespace coppice-system pod-security.kubernetes.io/enforce=restricted
          helm install coppice charts/coppice --namespace coppice-system --set image.tag=test --wait
      - name: Grant access in a parent, and revoke it
        run: |
          kubectl create namespace team
          # A replica is ready a moment before the Service leads to it.
          timeout 60 bash -c 'until kubectl exec -n coppice-system deployment/coppice -- coppice doctor; do sleep 2; done'
          kubectl exec -n coppice-system deployment/coppice -- coppice create team-dev -n team
          kubectl create rolebinding ada -n team --clusterrole edit --user ada
          kubectl wait --for create rolebinding/ada -n team-dev --timeout 60s
          kubectl delete rolebinding ada -n team
          kubectl wait --for delete rolebinding/ada -n team-dev --timeout 60s
      - name: Roll the replicas
        run: |
          kubectl rollout restart deployment/coppice -n coppice-system
          kubectl rollout status deployment/coppice -n coppice-system --timeout 3m
          kubectl exec -n coppice-system deployment/coppice -- coppice doctor
      - if: failure()
        run: |
          kubectl describe pods -n coppice-system
          kubectl logs -n coppice-system deployment/coppice --all-pods
