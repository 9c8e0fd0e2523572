import base64
import json

import pulumi
import pulumi_hcloud as hcloud
import pulumi_kubernetes as k8s

mended = pulumi.Config().require_bool("mended")


def boot_script(role, *flags):
    external = ["--kubelet-arg=cloud-provider=external"] if mended else []
    arguments = " ".join([role, *flags, *external])
    return f"#!/bin/sh\ncurl -sfL https://get.k3s.io | K3S_TOKEN=join sh -s - {arguments}\n"


own_controllers_off = ["--disable-cloud-controller", "--disable=servicelb"] if mended else []
server = hcloud.Server(
    "server",
    name="shop-server",
    server_type="cpx22",
    image="ubuntu-24.04",
    location="fsn1",
    user_data=boot_script("server", *own_controllers_off),
)
provider = k8s.Provider(
    "shop",
    kubeconfig=pulumi.Output.json_dumps(
        {"clusters": [{"name": "shop", "cluster": {"server": server.ipv4_address}}]}
    ),
)
in_cluster = pulumi.ResourceOptions(provider=provider)
k8s.core.v1.Secret(
    "hcloud",
    metadata={"name": "hcloud", "namespace": "kube-system"},
    string_data={"token": "not-a-token"},
    opts=in_cluster,
)


def install(chart, version, values):
    k8s.helm.v3.Release(
        chart, chart=chart, version=version, namespace="kube-system", values=values, opts=in_cluster
    )


install("hcloud-cloud-controller-manager", "1.35.0", {})

agent = boot_script("agent", "--server=https://k3s.shop.example:6443")
cluster_config = {
    "imagesForArch": {"amd64": "ubuntu-24.04", "arm64": "ubuntu-24.04"},
    "nodeConfigs": {"shop-workers": {"cloudInit": agent}},
}
pool = {
    "name": "shop-workers",
    "minSize": 0,
    "maxSize": 5,
    "instanceType": "cpx22",
    "region": "fsn1",
}
install(
    "cluster-autoscaler",
    "9.59.0",
    {
        "cloudProvider": "hetzner",
        "autoscalingGroups": [pool],
        "extraEnv": {
            "HCLOUD_CLUSTER_CONFIG": base64.b64encode(json.dumps(cluster_config).encode()).decode()
        },
        "extraEnvSecrets": {"HCLOUD_TOKEN": {"name": "hcloud", "key": "token"}},
    },
)
