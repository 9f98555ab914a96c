# The full tarball, which has every transport, and nothing else. From the top of the checkout:
#   docker build -f docker/Dockerfile -t reel .

ARG BASE=debian:12-slim
# Only for its conda client, which fetches Zenoh.
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE} AS build
COPY --from=micromamba /bin/micromamba /usr/local/bin/
WORKDIR /src
# Apart from the sources, so that a change to those installs nothing again.
COPY tools/build_cyclone tools/common.sh tools/setup tools/static_libraries tools/
COPY cmake/DebianToolchain.cmake cmake/
RUN REEL_ZENOH=OFF tools/setup ca-certificates jq && tools/static_libraries "$(uname -m)"
COPY . .
RUN REEL_ZENOH=ON REEL_ROS2=ON tools/package "$(uname -m)" && mkdir /unpacked /data && \
    tar --extract --file build/packages/*-full.tar.gz --directory /unpacked --strip-components=1

FROM scratch
COPY --from=build /unpacked /usr
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
WORKDIR /data
STOPSIGNAL SIGTERM
ENTRYPOINT ["/usr/bin/reel"]
CMD ["record", "--output", "run.db", "--on-existing", "append"]
