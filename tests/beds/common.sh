# shellcheck shell=bash
# What all beds share. A bed is a small cluster made of namespaces, with no route out. The command runs on the host
# "ctl", 10.80.0.254, and host hN is 10.80.0.N. Everything in the bed ends when the command does.

beds=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
export BED=/run/bed
export PATH=$beds/bin:$PATH:/usr/sbin:/sbin

# Tells the tests that this machine cannot have the bed.
unavailable() {
  echo "the ${0##*/} bed $*" >&2
  exit 77
}

need_programs() {
  local program
  for program in "$@"; do
    [[ -x $(command -v "$program") ]] || unavailable "needs $program"
  done
}

# Daemons change to other users, which a user namespace does not have.
need_root() { ((EUID == 0)) || unavailable "needs root"; }

# enter_namespaces "$@" starts the calling script again, as the first process of namespaces of its own.
# With BED_TRIAL set, it only finds out whether it could.
enter_namespaces() {
  ((BASHPID != 1)) || [[ ! -v ENTERED_BED ]] || return 0
  need_programs ip nsenter setpriv unshare
  local unshare=(unshare --net --uts --mount --pid --fork --kill-child --mount-proc)
  ((EUID == 0)) || unshare+=(--map-root-user)
  "${unshare[@]}" ip link add br0 type bridge 2>/dev/null || unavailable "may not make namespaces here"
  [[ ! -v BED_TRIAL ]] || exit 0
  ENTERED_BED=1 exec setpriv --pdeathsig KILL "${unshare[@]}" "$0" "$@"
}

# wait_until COMMAND... waits until the command succeeds.
wait_until() {
  local deadline=$((SECONDS + 30))
  until "$@"; do
    if ((SECONDS > deadline)); then
      echo "the ${0##*/} bed waited in vain for: $*" >&2
      tail "$BED"/*.log >&2
      exit 1
    fi
    sleep 0.01
  done
}

# make_hosts N makes ctl and h1 to hN, each with an eth0 on one bridge, and lists the latter in $hosts.
make_hosts() {
  mount -t tmpfs -o mode=755 run /run
  mkdir -p "$BED/hosts"
  hostname ctl
  printf '127.0.0.1 localhost\n10.80.0.254 ctl\n' >"$BED/etc-hosts"
  mount --bind "$BED/etc-hosts" /etc/hosts
  mount --bind /dev/null /etc/resolv.conf 2>/dev/null || true
  ip -batch - <<<'link set lo up
    link add br0 up type bridge
    address add 10.80.0.254/24 dev br0'

  local number
  hosts=()
  for ((number = 1; number <= $1; number++)); do
    hosts+=("h$number")
    echo "10.80.0.$number h$number" >>"$BED/etc-hosts"
    make_host "$number" &
  done
  for host in "${hosts[@]}"; do wait_until test -s "$BED/hosts/$host"; done
}

# Stays, to keep the host's namespaces alive. The other end of its eth0 is "to-hN" on ctl.
make_host() {
  # shellcheck disable=SC2016  # the inner shell expands these
  exec unshare --net --uts --mount sh -ec '
    hostname "h$1"
    mount -t tmpfs shm /dev/shm
    nsenter --target 1 --net ip link add "to-h$1" up master br0 type veth peer name eth0 netns $$
    printf "%s\n" "link set lo up" "link set eth0 up" "address add 10.80.0.$1/24 dev eth0" | ip -batch -
    echo $$ >"$BED/hosts/h$1"
    exec sleep infinity' sh "$1" >"$BED/host$1.log" 2>&1
}

# The bed's shell stays the first process, which reaps orphans and which signals do not reach.
run_command() {
  unset ENTERED_BED
  "$@"
}
