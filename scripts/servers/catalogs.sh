# PostgreSQL, and a compiler for the Java catalogs, which run on Spark's jars.
debian_packages postgresql
have javac || debian_packages default-jdk-headless
install_spark
