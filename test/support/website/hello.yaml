apiVersion: example.com/v1
kind: Website
metadata:
  name: hello
spec:
  pages:
    index.html: <h1>Hello</h1>
