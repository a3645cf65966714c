apiVersion: v2
name: metacontroller
description: The CRDs that Metacontroller needs. Only a chart of their own can install them first, and on a condition
version: 0.1.0
