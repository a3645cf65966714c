apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
spec:
  defaultBackend:
    service: { name: shop, port: { number: 80 } }
  rules:
    - host: shop.example.com
