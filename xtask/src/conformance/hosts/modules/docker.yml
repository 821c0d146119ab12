# The host has no MKNOD to give, so each container drops it; nor has it controllers for limits.
#< echo '{"storage-driver":"vfs","iptables":false,"ip-forward":false,"ip-masq":false}' >/etc/docker/daemon.json
#< echo '{version: "0.1", storage: {inmemory: {}}, http: {addr: "127.0.0.1:5000"}}' >/etc/docker/registry/config.yml
#< systemctl stop docker docker.socket; systemctl reset-failed; systemctl restart docker docker-registry; mkdir -p /srv/w/p /srv/w/b; cd /srv/w
#< tar -ch /bin/busybox $(ldd /bin/busybox | grep -o '/[^ ]*') 2>/dev/null >root.tar
#< printf 'FROM scratch\nADD root.tar /\nCMD ["/bin/busybox", "sleep", "999"]\nSTOPSIGNAL SIGKILL\nENV A=image\nEXPOSE 81\n' >Dockerfile; docker build -qt localhost:5000/t .
#< docker push -q localhost:5000/t; docker tag localhost:5000/t t:1; docker rmi localhost:5000/t
#< printf '# note\nF=file\nA=file\n' >env; printf 'FROM t:1\nARG V\nENV V=$V\n' >b/Dockerfile
#< echo '{services: {web: {image: "t:1", cap_drop: [MKNOD], environment: ["V=${V:-1}"], volumes: ["data:/data"]}}, volumes: {data: }}' >p/compose.yaml
# `docker ps` lists a container's networks in no fixed order; a template's `range` sorts them.
#> docker ps -aq | xargs -r docker inspect --format '{{.Name}} {{.State.Status}}{{range $name, $_ := .NetworkSettings.Networks}} {{$name}}{{end}}' | sort; docker images --format '{{.Repository}}:{{.Tag}}' | sort
#> docker network ls --format '{{.Name}}'; docker volume ls -qf dangling=true | cut -c1-64 | sed 's/^.\{64\}$/anonymous/' | sort; ls -A /var/tmp | grep -v systemd- || true
# twin: volatile /var/lib/docker /var/lib/containerd /root/.docker /srv/old/buildx /tmp
# twin: ignore Id ID Created CreatedAt Image Parent Container ContainerConfig Metadata LastTagTime RootFS RepoDigests Size VirtualSize RunningFor Status
# twin docker_container docker_container_info: ignore actions ExecIDs Pid StartedAt FinishedAt Log ResolvConfPath HostnamePath HostsPath LogPath Hostname SandboxID SandboxKey EndpointID NetworkID Aliases
# twin docker_network docker_network_info docker_volume docker_image docker_image_pull: ignore actions Containers stdout stdout_lines
# twin docker_compose_v2 docker_compose_v2_pull: ignore Labels stderr stderr_lines
- community.docker.docker_image: {name: localhost:5000/t, source: pull}
- community.docker.docker_image: {name: localhost:5000/t, source: pull, force_source: true} # twin: unpredictable
- community.docker.docker_image: {name: localhost:5000/none, source: pull}
- community.docker.docker_image: {name: built, tag: "2", source: build, build: {path: /srv/w/b, args: {V: a b}, labels: {l: m}}, archive_path: /srv/w/built.tar}
- community.docker.docker_image: {name: "built:2", state: absent}
- community.docker.docker_image: {name: "built:2", source: load, load_path: /srv/w/built.tar, repository: copy}
- community.docker.docker_image_info: {name: ["copy:2", missing]}
- community.docker.docker_image: {name: localhost:5000/t, state: absent}
- community.docker.docker_image_pull: {name: localhost:5000/t, pull: not_present, platform: amd64}
- community.docker.docker_image: {name: localhost:5000/t, state: absent}
- community.docker.docker_volume: {name: vv, labels: {a: 1}}
- community.docker.docker_volume: {name: vv, labels: {a: b}}
- community.docker.docker_volume: {name: vv, labels: {a: b}, recreate: options-changed}
- community.docker.docker_volume_info: {name: vv}
- community.docker.docker_network: {name: n, ipam_config: [{subnet: 172.30.0.0/24}], driver_options: {com.docker.network.bridge.enable_icc: true}}
- community.docker.docker_network: {name: m, internal: true, labels: {a: b}}
- community.docker.docker_container: {name: aa, image: localhost:5000/t, cap_drop: [MKNOD]}
- community.docker.docker_container:
    name: aa
    image: localhost:5000/t
    pull: always
    cap_drop: [MKNOD]
    command: /bin/busybox sleep "900"
    env: {B: "x y"}
    env_file: /srv/w/env
    labels: {l: 1}
    ports: ["8080:80", "127.0.0.1:9000-9001:90-91/udp"]
    exposed: [70-71]
    volumes: ["vv:/v"]
    mounts: [{type: tmpfs, target: /m, tmpfs_size: 1M}]
    tmpfs: ["/t:rw"]
    ulimits: ["nofile:512:1024"]
    etc_hosts: {x: 10.0.0.1}
    dns_servers: [127.0.0.1]
    networks: [{name: n, ipv4_address: 172.30.0.9, aliases: [alias]}, {name: m}]
    restart_policy: on-failure
    restart_retries: 2
    log_driver: json-file
    log_options: {max-size: 1m}
    healthcheck: {test: [CMD, /bin/busybox, "true"], interval: 500ms, retries: 2}
    shm_size: 2M
    working_dir: /v
    state: healthy
  # twin: ignore Mounts
- community.docker.docker_container: {name: aa, image: localhost:5000/t, env: {A: file}, restart_policy: always} # twin: ignore Mounts
- community.docker.docker_container: {name: aa, image: localhost:5000/t, env: {A: file}, networks: [{name: n}], comparisons: {networks: strict}} # twin: ignore Mounts
- community.docker.docker_container: {name: aa, image: localhost:5000/t, cap_drop: [MKNOD], env: {A: file}, comparisons: {"*": strict}}
- community.docker.docker_container: {name: aa, image: localhost:5000/t, env: {A: file}, restart: true} # twin: once
- community.docker.docker_network: {name: m, connected: [aa]}
- community.docker.docker_network: {name: m, internal: false}
- community.docker.docker_network_info: {name: m}
- community.docker.docker_container: {name: aa, image: localhost:5000/t, env: {A: file}, state: stopped}
- community.docker.docker_container: {name: bb, image: "t:1", state: present, container_default_behavior: compatibility}
- community.docker.docker_container_info: {name: missing}
- community.docker.docker_container: {name: job, image: "t:1", cap_drop: [MKNOD], command: [/bin/busybox, echo, said], detach: false, cleanup: true} # twin: once
- community.docker.docker_container: {name: job, image: "t:1", env: {A: 1}}
- community.docker.docker_container: {name: bb, state: absent}
- community.docker.docker_network: {name: n, state: absent}
- community.docker.docker_volume: {name: vv, state: absent}
- community.docker.docker_compose_v2: {project_src: /srv/w/p}
- community.docker.docker_compose_v2: {project_src: /srv/w/p, wait: true}
  environment: {V: "2"}
- community.docker.docker_compose_v2: {project_src: /srv/w/p, state: stopped, recreate: never}
- community.docker.docker_compose_v2: {project_src: /srv/w/p, recreate: never, services: [web]}
- community.docker.docker_compose_v2: {project_src: /srv/w/p, state: restarted} # twin: once
- community.docker.docker_compose_v2: {project_src: /srv/w/p, state: absent, remove_volumes: true} # twin: ignore actions
- community.docker.docker_compose_v2: {project_src: /srv/w/b}
- community.docker.docker_compose_v2: {project_name: d, definition: {services: {s: {image: localhost:5000/t, cap_drop: [MKNOD]}}}, pull: always}
  environment: {DOCKER_CONFIG: /srv/old}
- community.docker.docker_compose_v2_pull: {project_name: d, definition: {services: {s: {image: localhost:5000/t}}}} # twin: unpredictable
