- hstage.hcloud.kube_setup:
    file: app.yaml
