#< mkdir /srv/w; cd /srv/w; export GIT_AUTHOR_DATE='@1000000 +0000' GIT_COMMITTER_DATE='@1000000 +0000'
#< printf '[user]\nname=t\nemail=t@example.com\n[init]\ndefaultBranch=main\n[protocol "file"]\nallow=always\n' >~/.gitconfig
#< save() { echo $2 >$1/f; git -C $1 add .; git -C $1 commit -qm $2; }
#< git init -q lib; save lib one; git init -q r; save r one; git -C r tag -am v1 v1; git -C r branch side; save r two
#< git -C r submodule -q add /srv/w/lib lib; save r three; git -C r branch later; git -C r reset -q --hard HEAD~; rm -rf r/lib; cp -a r moved
#< svnadmin create s; for n in 1 2; do echo $n >n; svn -q import -m $n n file:///srv/w/s/trunk/f$n; done
#> cd /srv/w; for d in a b c d; do echo $d; git -C $d status -sb; git -C $d log --format=%H; git -C $d remote -v; git -C $d submodule status; done
#> git -C bare show-ref; cat d/.git ~/.gitconfig; tar -tf a.tar; ls wc out; svn status wc
- git: {repo: /srv/w/r, dest: /srv/w/a}
- git: {repo: /srv/w/r, dest: /srv/w/a, version: v1}
- git: {repo: /srv/w/r, dest: /srv/w/a, version: side}
- git: {repo: /srv/w/r, dest: /srv/w/a, version: main}
  register: two
- git: {repo: /srv/w/r, dest: /srv/w/b, depth: 1, version: main}
- git: {repo: /srv/w/r, dest: /srv/w/c, version: "{{ two.after }}", umask: "077"}
- shell: cd /srv/w; git -C r merge -q later; echo edited >a/f
- git: {repo: /srv/w/r, dest: /srv/w/a, update: false}
- git: {repo: /srv/w/r, dest: /srv/w/a}
- git: {repo: /srv/w/r, dest: /srv/w/a, force: true, archive: /srv/w/a.tar, archive_prefix: p/}
- git: {repo: /srv/w/r, dest: /srv/w/b, depth: 1, version: v1, recursive: false}
- git: {repo: /srv/w/moved, dest: /srv/w/c, version: "{{ two.after }}"}
- git: {repo: /srv/w/r, dest: /srv/w/d, version: side, single_branch: true, remote: up, separate_git_dir: /srv/w/d.git}
- git: {repo: /srv/w/r, dest: /srv/w/bare, bare: true}
- git: {repo: /srv/w/r, clone: false, version: v1} # twin: once
- git: {repo: /srv/w/r, dest: /srv/w/d, version: side, remote: up, verify_commit: true}
- git: {repo: /srv/w/none, dest: /srv/w/e}
- community.general.git_config: {name: alias.st, value: "status -s", scope: global}
- community.general.git_config: {name: a.b, value: one, scope: file, file: /srv/t/config}
- community.general.git_config: {name: a.b, value: two, scope: file, file: /srv/t/config, add_mode: add}
- community.general.git_config: {name: remote.origin.url, state: absent, scope: local, repo: /srv/w/b}
- subversion: {repo: "file:///srv/w/s/trunk", dest: /srv/w/wc, revision: "1"}
- subversion: {repo: "file:///srv/w/s/trunk", dest: /srv/w/wc}
- shell: echo edited >/srv/w/wc/f1
- subversion: {repo: "file:///srv/w/s/trunk", dest: /srv/w/wc}
- subversion: {repo: "file:///srv/w/s/trunk", dest: /srv/w/wc, force: true}
- subversion: {repo: "file:///srv/w/s/trunk", dest: /srv/w/out, export: true} # twin: once
- subversion: {repo: "file:///srv/w/s/trunk", checkout: false, update: false}
