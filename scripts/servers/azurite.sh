# Azurite, Microsoft's emulator of Azure Storage.
[[ ! -x $CACHE/servers/azurite/node_modules/.bin/azurite-blob ]] && can_fetch npm Azurite || return 0
step "installing Azurite"
npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$CACHE/servers/azurite" \
    azurite@3.35.0
