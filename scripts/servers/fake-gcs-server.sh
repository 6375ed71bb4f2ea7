# An emulator of Google Cloud Storage. It builds sooner without optimization.
[[ ! -x $CACHE/servers/fake-gcs-server/bin/fake-gcs-server ]] && can_fetch go fake-gcs-server ||
    return 0
step "installing fake-gcs-server"
GOBIN=$CACHE/servers/fake-gcs-server/bin CGO_ENABLED=0 \
    go install -gcflags='all=-N -l' -ldflags='-s -w' github.com/fsouza/fake-gcs-server@v1.56.1
