# The static program and nothing else, so without Zenoh. From the top of the checkout:
#   docker build -f docker/Dockerfile -t reel .

ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /reel
# Apart from the sources, so that a change to those installs nothing again.
COPY tools/common.sh tools/setup tools/
RUN REEL_ZENOH=OFF tools/setup
COPY . .
RUN tools/package "$(uname -m)" && mv "build/packages/reel-$(uname -m)" /reel/program && mkdir /data

FROM scratch
COPY --from=build /reel/program /usr/bin/reel
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
WORKDIR /data
STOPSIGNAL SIGTERM
ENTRYPOINT ["/usr/bin/reel"]
CMD ["record", "--output", "run.db", "--on-existing", "append"]
