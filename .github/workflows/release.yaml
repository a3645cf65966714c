# A tag such as v1.2.3 publishes the image, the chart and the package under this repository's own name.
name: Release

on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+']

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # The tests install Debian's packages, as root. Those with real pods need cgroup v1, which these runners lack.
    container: node:24-bookworm
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: mamba-org/setup-micromamba@v2
        with: { init-shell: none }
      - run: npm run build
      - run: npm run lint
      - run: npm run typecheck
      - run: node --input-type=module -e "await (await import('./test/support/redis/jobs.js')).installJobPrograms()"
      - run: npm test
      - run: npm run test:long
      - run: npm run test:cluster -- chart install kubeconfig agreement

  publish:
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: actions/setup-node@v4
        with: { node-version: 24, registry-url: 'https://npm.pkg.github.com' }
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}

      - name: Name the release
        run: |
          version=${GITHUB_REF_NAME#v}
          if [ "$version" != "$(jq -r .version package.json)" ]; then
            echo "The tag $GITHUB_REF_NAME is not the version in package.json" >&2
            exit 1
          fi
          # Registries take only lower case.
          printf 'VERSION=%s\nNAME=%s\n' "$version" "${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"

      - name: Publish the image
        uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          tags: ghcr.io/${{ env.NAME }}:${{ env.VERSION }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
          sbom: true
          push: true

      - name: Publish the chart
        run: |
          yq -i '.image.repository = "ghcr.io/" + strenv(NAME)' charts/keelhook/values.yaml
          helm package charts/keelhook --version "$VERSION" --app-version "$VERSION" --destination release
          helm push "release/keelhook-$VERSION.tgz" "oci://ghcr.io/$NAME/charts"

      - name: Publish the package
        env:
          NODE_AUTH_TOKEN: ${{ github.token }}
        run: |
          npm run build
          # With the development dependencies, as the bundle holds many of those.
          npm sbom --sbom-format cyclonedx > release/sbom.cdx.json
          npm pkg set "name=@$NAME" "repository.url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          npm pkg delete private
          npm publish

      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" release/* --repo "$GITHUB_REPOSITORY" --generate-notes
