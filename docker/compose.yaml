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
    # For LCM too, add: --from, shm, --from, lcm
    command: [record, --output, run.db, --on-existing, append]
    # A domain's files are private to their user.
    user: ${REEL_USER:?set it to the UID and GID of the publishers}
    environment:
      - REEL_DOMAIN
      - LCM_DEFAULT_URL
    volumes:
      - ${REEL_DATA:?set it to the folder to record into}:/data
    # The host's /dev/shm. If the publishers are containers too, use `ipc: shareable` and `shm_size: 2gb` here instead,
    # and `ipc: service:reel` there.
    ipc: host
    # LCM's multicast crosses no bridge.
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
