# shellcheck shell=bash
# Sourced by the scripts that run Java, Maven or Node.js. The caller defines `die`.

java_bin=${JAVA_HOME:+$JAVA_HOME/bin/}

# require_version MIN_VERSION ADVICE COMMAND...: exits unless COMMAND prints that version or a later.
require_version() {
    local actual_version
    actual_version=$("${@:3}" 2>/dev/null | grep -oE '[0-9]+(\.[0-9]+)*' | sed -n 1p) || true
    printf '%s\n' "$1" "$actual_version" | sort --check=quiet --version-sort ||
        die "$3 $1 or later is required (found: ${actual_version:-none}); $2"
}

require_java() {
    require_version 25 "install openjdk-25-jdk-headless or Temurin 25, and point JAVA_HOME at it" \
        "${java_bin}javac" --version
}

require_maven() {
    require_version 3.10 "unpack Apache Maven's binary archive, and put its bin/ on PATH" \
        mvn --batch-mode --version
}

require_node() {
    require_version 26 "unpack Node.js's binary archive, and put its bin/ on PATH" node --version
}
