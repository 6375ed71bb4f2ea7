import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTCatalogProperties.SnapshotMode;
import org.apache.iceberg.rest.requests.CreateNamespaceRequest;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.rest.requests.RegisterTableRequest;
import org.apache.iceberg.rest.requests.UpdateTableRequest;
import org.apache.iceberg.rest.responses.ConfigResponse;
import org.apache.iceberg.rest.responses.ErrorResponse;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/**
 * Iceberg's reference REST handlers over its JDBC catalog, and a Hive Metastore on Derby, in one
 * JVM. Their own launchers listen on every interface; this one listens on loopback.
 *
 * <p>Arguments: the warehouse, the REST port and the metastore's port.
 */
public class CatalogServers {
  private static final String PREFIX = "main";
  private static final String PAGE_SIZE = "2";

  private final JdbcCatalog catalog = new JdbcCatalog();
  private final ObjectMapper json;

  public static void main(String[] arguments) throws Exception {
    HttpServer rest = HttpServer.create(loopback(arguments[1]), 64);
    rest.createContext("/v1/", new CatalogServers(arguments[0])::serve);
    rest.setExecutor(Executors.newCachedThreadPool());
    rest.start();
    serveMetastore(arguments[0], loopback(arguments[2]));
  }

  private static InetSocketAddress loopback(String port) {
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(port));
  }

  private static void serveMetastore(String warehouse, InetSocketAddress address) throws Exception {
    Map.of("javax.jdo.option.ConnectionURL", "jdbc:derby:memory:metastore;create=true",
           "datanucleus.schema.autoCreateAll", "true", "datanucleus.connectionPoolingType", "DBCP",
           "hive.metastore.schema.verification", "false", "hive.metastore.warehouse.dir", warehouse)
        .forEach(System::setProperty);
    HiveConf settings = new HiveConf();
    TxnDbUtil.prepDb(settings);
    var handler = RetryingHMSHandler.getProxy(
        settings, new HiveMetaStore.HMSHandler("metastore", settings, false), false);
    var server = new TThreadPoolServer.Args(new TServerSocket(address));
    new TThreadPoolServer(server.processor(new TSetIpAddressProcessor<>(handler))).serve();
  }

  private CatalogServers(String warehouse) throws ReflectiveOperationException {
    var mapper =
        Class.forName("org.apache.iceberg.rest.RESTObjectMapper").getDeclaredMethod("mapper");
    mapper.setAccessible(true);
    json = (ObjectMapper) mapper.invoke(null);
    catalog.setConf(new Configuration());
    catalog.initialize(
        "rest", Map.of("uri", "jdbc:sqlite::memory:", "clients", "1", "warehouse", warehouse));
  }

  private void serve(HttpExchange exchange) throws IOException {
    int status = 200;
    Object reply;
    try {
      reply = route(exchange);
    } catch (Exception failure) {
      status = statusOf(failure);
      reply = ErrorResponse.builder()
                  .responseCode(status)
                  .withType(failure.getClass().getSimpleName())
                  .withMessage(failure.getMessage())
                  .build();
    }
    byte[] body = json.writeValueAsBytes(reply);
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }

  private static int statusOf(Exception failure) {
    if (failure instanceof NoSuchTableException || failure instanceof NoSuchNamespaceException) {
      return 404;
    }
    if (failure instanceof ValidationException || failure instanceof IllegalArgumentException) {
      return 400;
    }
    return failure instanceof CommitFailedException || failure instanceof AlreadyExistsException
        ? 409
        : 500;
  }

  private static String decode(String text) {
    return URLDecoder.decode(text, StandardCharsets.UTF_8);
  }

  private static Namespace namespace(String levels) {
    return levels == null ? Namespace.empty() : Namespace.of(decode(levels).split("\u001f"));
  }

  private static Map<String, String> queryOf(HttpExchange exchange) {
    Map<String, String> query = new HashMap<>();
    for (String pair : String.valueOf(exchange.getRequestURI().getRawQuery()).split("&")) {
      String[] parts = pair.split("=", 2);
      query.put(parts[0], parts.length > 1 ? parts[1] : "");
    }
    return query;
  }

  /** The paths are /v1/config and /v1/PREFIX/namespaces[/NAMESPACE/{register,tables[/TABLE]}]. */
  private Object route(HttpExchange exchange) throws IOException {
    String[] path = exchange.getRequestURI().getRawPath().split("/");
    if (path[2].equals("config")) {
      return ConfigResponse.builder().withOverride("prefix", PREFIX).build();
    }
    if (!path[2].equals(PREFIX)) {
      throw new IllegalArgumentException("No such prefix");
    }
    Map<String, String> query = queryOf(exchange);
    String token = query.getOrDefault("pageToken", "");
    boolean isGet = exchange.getRequestMethod().equals("GET");
    var body = exchange.getRequestBody();
    if (path.length == 4) {
      return isGet ? CatalogHandlers.listNamespaces(
                 catalog, namespace(query.get("parent")), token, PAGE_SIZE)
                   : CatalogHandlers.createNamespace(
                       catalog, json.readValue(body, CreateNamespaceRequest.class));
    }
    Namespace namespace = namespace(path[4]);
    if (path[5].equals("register")) {
      return CatalogHandlers.registerTable(
          catalog, namespace, json.readValue(body, RegisterTableRequest.class));
    }
    if (path.length == 6) {
      return isGet ? CatalogHandlers.listTables(catalog, namespace, token, PAGE_SIZE)
                   : CatalogHandlers.createTable(
                       catalog, namespace, json.readValue(body, CreateTableRequest.class));
    }
    TableIdentifier table = TableIdentifier.of(namespace, decode(path[6]));
    return isGet ? CatalogHandlers.loadTable(catalog, table, SnapshotMode.ALL)
                 : CatalogHandlers.updateTable(
                     catalog, table, json.readValue(body, UpdateTableRequest.class));
  }
}
