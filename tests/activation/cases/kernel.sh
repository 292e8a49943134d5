# shellcheck shell=sh
# Modules and sysctls: how they are applied and given back, and what would fail only at the next boot.

swappiness() { echo "kernel: {sysctl: {vm.swappiness: $1}}"; }
bridge='kernel: {modules: [overlay], sysctl: {net.bridge.bridge-nf-call-iptables: 1}}'
protected='kubelet: {protectKernelDefaults: true}'

test_modules_are_loaded_before_their_sysctls_are_set() {
  accepted "$bridge"
  holds /proc/sys/net/bridge/bridge-nf-call-iptables 1
  exists /sys/module/overlay
}
test_a_sysctl_alone_restarts_nothing() {
  export max_pods=1
  good 1
  unpack 2 healthy "$(swappiness 1)"
  exits 0 activate
  holds /proc/sys/vm/swappiness 1
  did_not_call 'stop\|restart containerd'
}
test_a_failed_revisions_sysctls_are_given_back() {
  good 1
  put /proc/sys/vm/swappiness 33
  unpack 2 exits "$(swappiness 1)"
  exits 1 activate
  holds /proc/sys/vm/swappiness 33
}
test_a_sysctl_is_given_back_after_a_reboot_too() {
  good 1
  good 2 "$(swappiness 1)"
  reboot_and_wait
  holds /proc/sys/vm/swappiness 1
  exits 0 rollback
  holds /proc/sys/vm/swappiness 60
}
test_a_sysctl_that_was_given_back_is_the_operators_again() {
  good 1 "$(swappiness 1)"
  good 2
  put /proc/sys/vm/swappiness 33
  good 3 "$bridge"
  holds /proc/sys/vm/swappiness 33
}
test_sysctls_are_given_back_after_a_power_cut() {
  good 1
  unpack 2 healthy "$(swappiness 1)"
  put /sim/signal KILL
  exits 137 activate
  sim_reboot
  holds /proc/sys/vm/swappiness 60
}
test_sysctls_of_a_revision_that_fails_at_its_first_boot_are_given_back() {
  good 1
  install 2 exits "$(swappiness 1)"
  reboot_and_wait
  runs 1
  holds /proc/sys/vm/swappiness 60
}
test_a_boot_without_the_good_revisions_files_still_ends_with_its_kernel() {
  good 1 "$bridge"
  unpack 2 healthy
  exits 0 activate --try 10
  exits 0 rollback
  # The package manager deletes the files that its revision lacks, and the power goes before its script.
  rm "${KUBELET_NODE_ROOT:?}/etc/sysctl.d/zz-kubelet-node.conf" "$KUBELET_NODE_ROOT/etc/modules-load.d/kubelet-node.conf"
  unpack 2 healthy
  sim_reboot
  holds /proc/sys/net/bridge/bridge-nf-call-iptables 1
}
test_a_module_that_does_not_load_stops_the_activation_before_any_restart() {
  good 1
  unpack 2 healthy 'kernel: {modules: [unloadable], sysctl: {vm.swappiness: 1}}' 'containerd: {version: "1.7"}'
  exits 1 activate
  said 'module unloadable does not load'
  did_not_call 'stop\|restart containerd'
  holds /proc/sys/vm/swappiness 60
  runs 1
}
test_a_sysctl_that_no_module_brings_stops_it_too() {
  good 1
  unpack 2 healthy 'kernel: {modules: [overlay], sysctl: {net.core.absent: 1}}'
  exits 1 activate
  said 'cannot tell \[sysctls\]'
  said 'does not take net.core.absent = 1'
  did_not_call stop
}

test_missing_module() {
  unpack 1 healthy 'kernel: {modules: [overlay, absent]}'
  exits 1 activate
  said '\[modules\] the kernel 6.1.0 has no module absent'
  did_not_say overlay
  absent /sys/module/overlay
}
test_module_that_a_boot_would_pass_over() {
  put /sim/modprobe.d 'blacklist br_netfilter' 'install overlay /bin/false'
  refused modules 'keeps the module overlay' "$bridge"
  said 'keeps the module br_netfilter'
}
test_missing_sysctl() {
  unpack 1 healthy 'kernel: {modules: [overlay], sysctl: {vm.absent: 1}}'
  exits 1 activate
  said '\[sysctls\] the kernel has no sysctl vm.absent'
}
test_optional_sysctls_and_those_of_later_interfaces() {
  put /proc/sys/net/ipv4/conf/all/rp_filter 0
  accepted 'kernel: {sysctl: {"-vm.absent": 1, net.ipv4.conf.cni0.rp_filter: 0}}'
}
test_faults_in_shipped_kernel_files_are_only_reported() {
  accepted '/etc/modules-load.d/k.conf: {content: absent}' '/etc/sysctl.d/k.conf: {content: "vm.absent = 1"}'
  said 'note \[modules\]'
  said 'note \[sysctls\]'
}
test_sysctl_that_a_later_file_overrides() {
  put /etc/sysctl.d/99-earlier.conf 'vm.swappiness = 5'
  put /etc/sysctl.d/zzz.conf.bak 'vm.swappiness = 5'
  put /usr/lib/sysctl.d/zzz-hidden.conf 'vm.swappiness = 5'
  ln -s /dev/null "${KUBELET_NODE_ROOT:?}/etc/sysctl.d/zzz-hidden.conf"
  accepted "$(swappiness 1)"
  put /usr/lib/sysctl.d/zzz.conf '-vm/swappiness=5'
  refused sysctls '/usr/lib/sysctl.d/zzz.conf will set vm.swappiness to 5' "$(swappiness 1)"
}

# What a kubelet without protectKernelDefaults leaves.
kubelet_has_set_them() { put /proc/sys/vm/overcommit_memory 1; put /proc/sys/kernel/panic 10; put /proc/sys/kernel/panic_on_oops 1; }

test_kernel_defaults_that_the_package_brings_last() {
  good 1 "$protected" 'kernel: {}'
  reboot_and_wait
  runs 1
}
test_kernel_defaults_that_nothing_persists() {
  kubelet_has_set_them
  refused kernel-defaults 'vm.overcommit_memory = 1, and nothing will set it' "$protected"
  did_not_say 'panic_on_oom|root_maxkeys'
}
test_kernel_defaults_that_the_node_persists() {
  put /etc/sysctl.d/90-cis.conf vm.overcommit_memory=1
  put /proc/cmdline 'quiet panic=10'
  put /boot/config-6.1.0 CONFIG_PANIC_ON_OOPS=y
  unpack 1 healthy "$protected"
  exits 1 check
  said 'vm.overcommit_memory = 1, and it is 0 now'
  kubelet_has_set_them
  exits 0 activate
}
test_kernel_defaults_that_a_later_file_overrides() {
  put /etc/sysctl.d/zzz.conf 'kernel.panic = 5'
  unpack 1 healthy "$protected" 'kernel: {}'
  exits 1 activate
  said '\[kernel-defaults\] .*/etc/sysctl.d/zzz.conf will set it to 5'
}

pages='machine: {hugepages: {2Mi: 512, 1Gi: 2}}'
has_pages() {
  put /proc/meminfo 'Hugepagesize:       2048 kB'
  put /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages "$1"
  put /sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages "$2"
}
test_huge_pages_of_the_command_line() {
  has_pages 512 2
  put /proc/cmdline 'ro hugepages=512 hugepagesz=1G hugepages=0:1,1:1'
  accepted "$pages"
}
test_huge_pages_that_would_not_come_back() {
  has_pages 512 2
  put /proc/cmdline 'ro hugepagesz=2M hugepages=512'
  refused huge-pages '2 pages of 1048576 KiB, and the next boot will set aside 0' "$pages"
  did_not_say '512 pages'
}
test_too_few_huge_pages() {
  has_pages 100 2
  put /proc/cmdline 'ro hugepages=512 hugepagesz=1G hugepages=2'
  refused huge-pages 'the kernel has 100' "$pages"
}
test_huge_pages_of_a_size_that_the_machine_lacks() { refused huge-pages 'a size that this machine lacks' "$pages"; }
test_huge_pages_that_the_package_sets_aside() {
  has_pages 0 0
  put /proc/sys/vm/nr_hugepages 0
  accepted 'machine: {hugepages: {2Mi: 512}}' 'kernel: {sysctl: {vm.nr_hugepages: 512}}'
}

providers='credentialProviders: {binDir: /opt/providers, providers: [{name: login, matchImages: [registry.example.org], defaultCacheDuration: 1h}]}'
test_missing_credential_provider() {
  put /opt/providers/login '#!/bin/sh'
  refused credential-providers '/opt/providers/login is missing or not executable' "$providers"
}
test_credential_provider_that_the_package_brings() {
  accepted "$providers" '/opt/providers/login: {content: "#!/bin/sh", mode: "0755", staged: true}'
}
