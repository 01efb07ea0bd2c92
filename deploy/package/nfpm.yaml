# scripts/dist runs nfpm in a directory that holds the staged files as usr/ and etc/.
name: gpuledger
version: ${VERSION}
arch: ${ARCH}
section: admin
maintainer: The gpuledger project
license: Apache-2.0
description: |-
  Records which AMD GPUs each job was given, could see and used
  The collector, probe, broker, ingester, web page and command line.
suggests: [postgresql]
contents:
  - {src: usr/bin/gpuledger, dst: /usr/bin/gpuledger}
  - {src: usr/bin/gpuledger-collect, dst: /usr/bin/gpuledger-collect}
  - {src: usr/lib/gpuledger, dst: /usr/lib/gpuledger, type: tree}
  - {src: usr/lib/systemd/system/*.service, dst: /usr/lib/systemd/system/}
  - {src: usr/lib/systemd/system/gpuledger-.service.d, dst: /usr/lib/systemd/system/gpuledger-.service.d, type: tree}
  - {src: usr/share/gpuledger, dst: /usr/share/gpuledger, type: tree}
  - {src: usr/share/doc/gpuledger, dst: /usr/share/doc/gpuledger, type: tree}
  - {src: usr/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: usr/share/bash-completion/completions/gpuledger, dst: /usr/share/bash-completion/completions/gpuledger}
  - {src: usr/share/fish/vendor_completions.d/gpuledger.fish, dst: /usr/share/fish/vendor_completions.d/gpuledger.fish}
  - {src: usr/share/zsh/site-functions/_gpuledger, dst: /usr/share/zsh/site-functions/_gpuledger, packager: rpm}
  - {src: usr/share/zsh/site-functions/_gpuledger, dst: /usr/share/zsh/vendor-completions/_gpuledger, packager: deb}
  - {src: etc/gpuledger/*, dst: /etc/gpuledger/, type: config|noreplace}
scripts:
  postinstall: postinstall
  preremove: preremove
deb:
  compression: gzip
rpm:
  compression: zstd
