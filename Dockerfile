# The bundle is the same for every architecture, so it is built once.
FROM --platform=$BUILDPLATFORM node:24-slim AS build
WORKDIR /src
COPY .npmrc package.json package-lock.json tsconfig.json LICENSE ./
COPY scripts scripts
COPY src src
COPY manifests/examples manifests/examples
RUN npm run build

# The bundle holds every library that it needs.
FROM node:24-slim
COPY --from=build /src/package.json /src/LICENSE /app/
COPY --from=build /src/bundle /app/bundle
# V8's code cache fits only the Node.js, and the architecture, that made it.
RUN node app/bundle/make-code-cache.cjs
USER 1000:1000
EXPOSE 8443 9443 8080
ENTRYPOINT ["node", "/app/bundle/main.js"]
CMD ["serve"]
