name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

env:
  # A newer clippy must not be what stops a release.
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    outputs:
      version: ${{ steps.names.outputs.version }}
      image: ${{ steps.names.outputs.image }}
    steps:
      - uses: actions/checkout@v5
        # .ci/packaging has cargo fetch from this clone.
        with: {persist-credentials: false, fetch-depth: 0}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check the tag, and name the image
        id: names
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | select(.name == "coppice").version')
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::the tag is $GITHUB_REF_NAME, but Cargo.toml says $version"
            exit 1
          fi
          printf '%s\n' "version=$version" "image=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"
      - run: .ci/run
      - run: .ci/packaging --debug

  archive:
    needs: check
    strategy:
      matrix:
        include:
          - {platform: linux-amd64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {platform: darwin-amd64, runner: macos-15, target: x86_64-apple-darwin}
          - {platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      PLATFORM: ${{ matrix.platform }}
      RUST_TARGET: ${{ matrix.target }}
      CARGO_PROFILE_RELEASE_STRIP: symbols
      CC_aarch64_unknown_linux_musl: musl-gcc
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$RUST_TARGET"
          cargo build --release --locked --target "$RUST_TARGET"
          .ci/release archive "$PLATFORM" "target/$RUST_TARGET/release" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist

  image:
    # Nothing is pushed until everything else has been built.
    needs: [check, archive]
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
      packages: write
    env:
      TAG: ${{ needs.check.outputs.image }}:${{ needs.check.outputs.version }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: docker build --tag "$TAG" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
      - name: Run it as the Deployment does
        run: docker run --rm --read-only --cap-drop ALL --network none --entrypoint coppice "$TAG" --version
      - name: Push it
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login "${TAG%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$TAG"

  publish:
    needs: [check, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      IMAGE: ${{ needs.check.outputs.image }}
      VERSION: ${{ needs.check.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v5
        with: {path: dist, merge-multiple: true}
      - name: Make the chart, the manifests and the krew manifest
        run: |
          tar -xzf dist/coppice-linux-amd64.tar.gz -C "$RUNNER_TEMP" coppice
          PATH=$RUNNER_TEMP:$PATH .ci/release assets "$IMAGE" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" dist
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$IMAGE:$VERSION" "$IMAGE:$VERSION"-{amd64,arm64}
          helm registry login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm push "dist/coppice-$VERSION.tgz" "oci://$IMAGE/charts"
          flags=(--verify-tag --generate-notes)
          if [[ $VERSION == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/*
