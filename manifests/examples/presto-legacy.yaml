# Your own image with its configuration in /usr/lib/presto/etc, as the original operator expects.
# In this layout nothing is added to your files, so they must be complete.
apiVersion: prestooperator.k8s.io/v1alpha1
kind: PrestoCluster
metadata:
  name: warehouse
spec:
  image: registry.example.com/data/presto:350
  workers: 3
  coordinatorConfig:
    resources:
      limits: { cpu: 2, memory: 8Gi }
    etcConfig:
      config.properties: |
        coordinator=true
        discovery-server.enabled=true
        discovery.uri=http://localhost:8080
      jvm.config: &jvm |
        -server
        -Xmx6G
        -XX:+UseG1GC
        -Djdk.attach.allowAttachSelf=true
      node.properties: &node |
        node.environment=warehouse
        node.data-dir=/tmp/presto
  workerConfig:
    resources:
      limits: { cpu: 4, memory: 8Gi }
    etcConfig:
      config.properties: |
        coordinator=false
        discovery.uri=http://warehouse:8080
      jvm.config: *jvm
      node.properties: *node
  catalogConfig:
    hive.properties: |
      connector.name=hive-hadoop2
      hive.metastore.uri=thrift://metastore:9083
      hive.config.resources=/tmp/core-site.xml
  coresite:
    core-site.xml: |
      <configuration>
        <property><name>fs.defaultFS</name><value>hdfs://namenode:8020</value></property>
      </configuration>
