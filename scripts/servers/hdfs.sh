# Hadoop's minicluster, a name node and a data node in one JVM. It shares Spark's Hadoop client.
[[ ! -f $CACHE/servers/hdfs/hadoop-client-minicluster-3.4.2.jar ]] && can_fetch mvn HDFS || return 0
step "installing HDFS"
for artifact in junit:junit:4.13.2 javax.xml.bind:jaxb-api:2.3.1 \
    javax.activation:javax.activation-api:1.2.0 org.apache.hadoop:hadoop-client-minicluster:3.4.2; do
    mvn --batch-mode --quiet --strict-checksums dependency:copy </dev/null \
        -Dartifact="$artifact" -DoutputDirectory="$CACHE/servers/hdfs"
done
