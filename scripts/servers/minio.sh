# MinIO, the S3 server. Without it, tests use moto.
conda_server minio-server 2025.01.20.14.49.07 minio
