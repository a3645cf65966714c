FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
COPY vendor vendor
RUN npm ci
COPY src src
RUN npm run build && npm prune --omit=dev

# Keelhook finds the operators through the package.json of its working directory.
FROM node:24-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# Shortens each start. V8's code cache fits only the Node.js that made it.
RUN node node_modules/keelhook/bundle/make-code-cache.cjs
USER 1000:1000
EXPOSE 8443 9443 8080
ENTRYPOINT ["node", "/app/node_modules/keelhook/bundle/main.js"]
CMD ["serve"]
