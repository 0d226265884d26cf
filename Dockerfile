FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
ENV CARGO_PROFILE_RELEASE_STRIP=symbols
RUN cargo build --release --locked --bin coppice

# The same Debian's C library and CA certificates, with no shell and no package manager.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/release/coppice /usr/local/bin/coppice
COPY LICENSE /usr/share/doc/coppice/LICENSE
ENV PATH=/usr/local/bin
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["coppice"]
