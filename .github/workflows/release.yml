# Pushing a tag such as v0.1.0 publishes its archives, each with its checksum.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  archive:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # Debian 12 is old enough for OLDEST_GLIBC, whatever the runner has.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: scripts/release dist
        env:
          OLDEST_GLIBC: "2.34"
      - name: Refuse a tag that is not the version in Cargo.toml
        run: ls "dist/nodepack-${GITHUB_REF_NAME#v}-linux-$(uname -m).tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ runner.arch }}
          path: dist/

  publish:
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum --check ./*.sha256
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./nodepack-*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
