import pulumi
import pulumi_kubernetes as k8s

operator_version = "1.17.0" if pulumi.Config().require_bool("mended") else "1.3.1"
provider = k8s.Provider("existing", kubeconfig="{}")
operator = k8s.helm.v3.Release(
    "nifikop",
    chart="oci://ghcr.io/konpyutaika/helm-charts/nifikop",
    version=operator_version,
    namespace="flows",
    values={"namespaces": ["flows"], "image": {"tag": f"v{operator_version}-release"}},
    opts=pulumi.ResourceOptions(provider=provider),
)


def declare(kind, version, name, spec, owned_by_operator):
    k8s.apiextensions.CustomResource(
        name,
        api_version=f"nifi.konpyutaika.com/{version}",
        kind=kind,
        metadata={"name": name, "namespace": "flows"},
        spec=spec,
        opts=pulumi.ResourceOptions(
            provider=provider, depends_on=[operator], ignore_changes=[owned_by_operator]
        ),
    )


cluster = {
    "zkAddress": "zookeeper:2181",
    "readOnlyConfig": {
        "nifiProperties": {"overrideConfigs": "nifi.sensitive.props.key=shared-by-all-nodes"}
    },
    "nodeConfigGroups": {"plain": {"isNode": True}},
    "nodes": [{"id": 0, "nodeConfigGroup": "plain"}],
}
declare("NifiCluster", "v1", "flows", cluster, "spec.nodes")
group = {
    "clusterRef": {"name": "flows", "namespace": "flows"},
    "nodeConfigGroupId": "plain",
    "nodeLabelsSelector": {"matchLabels": {"nifi_cr": "flows", "nifi_node_group": "extra"}},
    "replicas": 1,
    "upscaleStrategy": "simple",
    "downscaleStrategy": "lifo",
}
declare("NifiNodeGroupAutoscaler", "v1alpha1", "extra", group, "spec.replicas")
