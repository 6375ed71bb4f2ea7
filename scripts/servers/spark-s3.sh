# Iceberg's S3 client, with which Spark reaches MinIO in the cluster benchmark.
[[ ! -f $CACHE/servers/spark-s3/iceberg-aws-bundle-1.12.0.jar ]] && can_fetch mvn "Spark's S3 client" || return 0
step "installing Spark's S3 client"
mvn --batch-mode --quiet --strict-checksums dependency:copy </dev/null \
    -Dartifact=org.apache.iceberg:iceberg-aws-bundle:1.12.0 -DoutputDirectory="$CACHE/servers/spark-s3"
