#!/bin/sh
# Runs for a task that the action plugin cannot run itself: one that is remote, async or under become.
# WANT_JSON makes Ansible pass the arguments in a file.
exec "${HSTAGE_BINARY:-hcloud-server}" --module=snapshot "$1"
