- hosts: localhost
  gather_facts: false
  module_defaults:
    hcloud_server:
      api_token: "{{ lookup('env', 'MARKED_TOKEN') }}"
      user_data: "{{ lookup('env', 'MARKED_DATA') }}"
      image: debian-12
      server_type: cx23
  tasks:
    - name: Create in the background
      hcloud_server: {name: loud}
      async: 120
      poll: 1

    - name: Create without a log
      hcloud_server: {name: quiet}
      no_log: true

    - name: Be refused with the token in the message
      hcloud_server: {name: refused}
      ignore_errors: true
