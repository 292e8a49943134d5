//! Ansible reads the playbook of `docs/guides/rollout.md`.

use crate::support::{Shell, Work, documented};

#[test]
fn reads_the_documented_playbook() {
    let work = Work::new();
    work.write("nodes.yml", &documented("rollout.md", "With Ansible"));
    work.write("inventory.ini", "[nodes]\nlocalhost\n");
    work.run("ansible-playbook --inventory inventory.ini --syntax-check nodes.yml");
}
