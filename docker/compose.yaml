# Records the robot's shared-memory topics into a folder of the host. As the user who runs the publishers:
#   export REEL_USER=$(id -u):$(id -g) REEL_DATA=/mnt/ssd
#   docker compose -f docker/compose.yaml up --detach

services:
  reel:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    image: reel
    # With append, a restart goes on in the same file and enters what it missed.
    # For ROS 2 instead, add: --from, ros2
    # For several transports, name each, as in: --from, shm, --from, lcm, --from, zenoh
    command: [record, --output, run.db, --on-existing, append]
    # A domain's files are private to their user.
    user: ${REEL_USER:?set it to the UID and GID of the publishers}
    environment:
      - REEL_DOMAIN
      - LCM_DEFAULT_URL
      - ROS_DOMAIN_ID
      - ROS_LOCALHOST_ONLY
      - ROS_AUTOMATIC_DISCOVERY_RANGE
      - ROS_STATIC_PEERS
      - ROS_DISCOVERY_SERVER
      - ZENOH_CONFIG_OVERRIDE
      # These name files or folders, so mount those below at the same paths, as in: - /opt/ros:/opt/ros:ro
      # - CYCLONEDDS_URI
      # - ZENOH_SESSION_CONFIG_URI
      # - AMENT_PREFIX_PATH
    volumes:
      - ${REEL_DATA:?set it to the folder to record into}:/data
    # The host's /dev/shm. If the publishers are containers too, use `ipc: shareable` and `shm_size: 2gb` here instead,
    # and `ipc: service:reel` there.
    ipc: host
    # The multicast of LCM, DDS and Zenoh crosses no bridge, and rmw_zenoh's router is on the host's loopback.
    network_mode: host
    stop_signal: SIGTERM
    # The drain may take 10 s and the close a little more. Docker's own default would kill it at 10 s.
    stop_grace_period: 30s
    # Unlike on-failure, this also starts it after a reboot. It follows `reel ctl stop` with a restart too, so end a run
    # with `docker compose stop`.
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
