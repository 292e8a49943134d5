//! Ansible's own output is read as an inventory, and Ansible reads the inventory of `nodepack hosts`.

use crate::support::{Shell, Work};

#[test]
fn hosts_come_from_ansible_and_go_back_to_it() {
    let work = Work::with_profile(
        "version: 1.34.3\ninventory: {ansible: a.json, limit: k8s, groups: {gpu: gpu.yaml}, \
         keys: {nodeIP: ansible_host, labels.zone: zone}}",
    );
    work.write("profiles/gpu.yaml", "labels: {pool: gpu}");
    work.write(
        "hosts.ini",
        "bastion\n[web]\nweb-[1:2]\n[gpu]\ngpu-1 ansible_host=192.0.2.4\n[gpu:vars]\nzone=b\n[k8s:children]\nweb\ngpu\n",
    );
    work.run(
        r#"ansible-inventory -i hosts.ini --list >profiles/a.json
        nodepack hosts --output-format ansible >back.json
        ANSIBLE_INVENTORY_UNPARSED_FAILED=1 ansible-inventory -i back.json --list >read.json
        jq -e '(.nodes.hosts | sort) == ["gpu-1", "web-1", "web-2"] and .profile_gpu.hosts == ["gpu-1"]' read.json
        jq -e '._meta.hostvars["gpu-1"] | .ansible_host == "192.0.2.4" and .nodepack.labels == {pool: "gpu", zone: "b"}' read.json"#,
    );
}
