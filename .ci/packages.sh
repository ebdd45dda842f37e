# shellcheck shell=bash
# Helpers for the scripts in this folder.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# A registry shows a package's README away from the files that a relative link or image would need.
refuse_links() {
  if grep -nP '(\]\(|^\[.*\]: *|(src|href)=")(?! *https://|#)' "$1"; then fail "$1 has a relative link"; fi
}

apt_get() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes "$@" >&2
}

# Installs those of the named Debian packages that are missing.
install_packages() {
  local package missing=()
  command -v apt-get >/dev/null || fail "needs apt-get, to install: $*"
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  if ((${#missing[@]})); then
    apt_get update
    apt_get install --no-install-recommends "${missing[@]}"
  fi
}
