#!/bin/sh
# Runs on a node, as root. Lines that start with "hstage: " are its answer.
#   read                  tells the state of the file and the agent
#   update SECONDS BYTES  installs the file on standard input
set -eu
umask 077
# Once the file is in, this goes on to the end, restoring included, even if the caller has gone.
trap '' HUP PIPE

folder=${HSTAGE_ROOT:-}/etc/rancher/k3s # HSTAGE_ROOT is a folder to use in place of /
file=$folder/registries.yaml
new=$folder/.registries.yaml.new
# One of these two is there until the agent is known to run with what is in the file.
old=$folder/.registries.yaml.old   # the file from before
none=$folder/.registries.yaml.none # there was no file before

say() { echo "hstage: $*" || true; }
pending() { [ -e "$old" ] || [ -e "$none" ]; }
active() { systemctl is-active --quiet k3s-agent >/dev/null 2>&1; }

tell() {
  if pending; then say pending; fi
  active || say down
  if [ -e "$file" ]; then
    content=$(base64 <"$file")
    say "file $(echo "$content" | tr -d '\n')"
  fi
  say read
}

# systemctl waits for the agent to be ready, and without a limit. Its words are dropped, as is the
# journal, where k3s may quote a password.
restart() {
  code=0
  timeout -k 5 "$seconds" systemctl restart k3s-agent </dev/null >/dev/null 2>&1 9>&- || code=$?
  case $code in
  0) ;;
  5) say uninstalled && return 0 ;; # a new node, whose agent will start with the file
  124 | 137) say "$1 hung" && return 1 ;;
  *) say "$1 failed" && return 1 ;;
  esac
  sleep 2 # an agent that crashes at once is down for 5 seconds
  active || { say "$1 crashed" && return 1; }
}

install_new() {
  sync "$new" 2>/dev/null || true
  mv -f "$new" "$file"
}

finish() {
  rm -f "$new" "$old" "$none"
  say "$1"
}

update() {
  mkdir -p "$folder"
  exec 9<"$folder"
  flock -w $((2 * seconds + 15)) 9 || { say busy && return; }
  rm -f "$new"
  cat >"$new"
  if [ "$(wc -c <"$new")" -ne "$bytes" ]; then # a broken connection looks like the end of the input
    rm -f "$new"
    say truncated
    return
  fi
  was_down=no
  if ! pending; then
    if [ -e "$file" ] && [ "$(base64 <"$file")" = "$(base64 <"$new")" ]; then
      finish unchanged
      return
    fi
    active || was_down=yes
    if [ -e "$file" ]; then ln "$file" "$old"; else : >"$none"; fi # a link is never half made
  fi
  install_new
  if restart new; then
    finish updated
    return
  fi
  if [ -e "$old" ]; then
    cp -p "$old" "$new"
    install_new
  else
    rm -f "$file"
  fi
  if restart old; then
    finish restored
  elif [ $was_down = yes ]; then
    finish was-down # it is as it was found, and must not hold the next run up
  fi
}

if [ "$1" = update ]; then
  seconds=$2 bytes=$3
  update
else
  tell
fi
