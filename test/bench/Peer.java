import module java.base;
import java.lang.management.ManagementFactory;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.rest.client.Client;
import org.apache.hadoop.hbase.rest.client.Cluster;
import org.apache.hadoop.hbase.rest.client.RemoteHTable;

/**
 * Apache's two Java clients. Prints one line of JSON for each input line of the form
 * {@code remote|native get|put|mget|scan TABLE THREADS SECONDS KEYS SIZE}.
 */
public final class Peer {
    private static final byte[] FAMILY = {'d'};
    private static final byte[] QUALIFIER = {'v'};
    private static final int KEY_DIGITS = 8;
    private static final int MGET_KEYS = 100;
    private static final int SCAN_BATCH = 10000;

    private final Configuration configuration = HBaseConfiguration.create();
    private final ExecutorService pool = Executors.newCachedThreadPool();
    /** A client for each thread, since a shared one keeps only two connections. */
    private final List<Client> clients = new ArrayList<>();
    private final URI gateway;
    private final Connection connection;

    private record Job(String operation, int keys, int size) {}

    private record ThreadResult(long operations, long[] latencies) {}

    private Peer(URI gateway) throws IOException {
        this.gateway = gateway;
        connection = ConnectionFactory.createConnection(configuration);
    }

    private Table openTable(String kind, String name, int thread) throws IOException {
        if (kind.equals("native")) {
            return connection.getTable(TableName.valueOf(name));
        }
        while (clients.size() <= thread) {
            clients.add(new Client(new Cluster().add(gateway.getHost(), gateway.getPort())));
        }
        return new RemoteHTable(clients.get(thread), configuration, name);
    }

    private static byte[] getRandomKey(Job job) {
        byte[] key = new byte[1 + KEY_DIGITS];
        key[0] = 'k';
        int number = ThreadLocalRandom.current().nextInt(job.keys);
        for (int index = KEY_DIGITS; index > 0; index--) {
            key[index] = (byte) ('0' + number % 10);
            number /= 10;
        }
        return key;
    }

    private static void checkValue(Job job, byte[] key, Result result) {
        byte[] value = result.getValue(FAMILY, QUALIFIER);
        if (value == null || value.length != job.size
                || !Arrays.equals(value, 0, KEY_DIGITS, key, 1, 1 + KEY_DIGITS)) {
            throw new IllegalStateException(
                    "unexpected value for key " + new String(key, StandardCharsets.US_ASCII));
        }
    }

    private static int runMultiget(Table table, Job job) throws IOException {
        List<Get> gets = new ArrayList<>();
        while (gets.size() < MGET_KEYS) {
            gets.add(new Get(getRandomKey(job)));
        }
        Result[] results = table.get(gets);
        for (int i = 0; i < MGET_KEYS; i++) {
            checkValue(job, gets.get(i).getRow(), results[i]);
        }
        return MGET_KEYS;
    }

    private static int runScan(Table table, Job job) throws IOException {
        Scan scan = new Scan().withStartRow(new byte[] {'k'}).withStopRow(new byte[] {'l'});
        int rows = 0;
        scan.setCaching(SCAN_BATCH).setBatch(SCAN_BATCH);
        try (ResultScanner scanner = table.getScanner(scan)) {
            for (Result result; (result = scanner.next()) != null; rows++) {
                checkValue(job, result.getRow(), result);
            }
        }
        if (rows != job.keys) {
            throw new IllegalStateException(
                    "the scan returned " + rows + " rows, expected " + job.keys);
        }
        return rows;
    }

    /** Makes one call, and returns the number of keys that it read or wrote. */
    private static int runCall(Table table, Job job, byte[] value) throws IOException {
        byte[] key = getRandomKey(job);
        return switch (job.operation) {
            case "get" -> {
                checkValue(job, key, table.get(new Get(key)));
                yield 1;
            }
            case "put" -> {
                System.arraycopy(key, 1, value, 0, KEY_DIGITS);
                table.put(new Put(key).addColumn(FAMILY, QUALIFIER, value));
                yield 1;
            }
            case "mget" -> runMultiget(table, job);
            case "scan" -> runScan(table, job);
            default -> throw new IllegalArgumentException(job.operation);
        };
    }

    private static ThreadResult callUntil(long endNanos, Table table, Job job) throws IOException {
        LongStream.Builder latencies = LongStream.builder();
        byte[] value = "x".repeat(job.size).getBytes(StandardCharsets.US_ASCII);
        long operations = 0;
        for (long startNanos; (startNanos = System.nanoTime()) < endNanos;) {
            operations += runCall(table, job, value);
            latencies.add((System.nanoTime() - startNanos) / 1000);
        }
        return new ThreadResult(operations, latencies.build().toArray());
    }

    private static long getCpuNanos() {
        return ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class)
                .getProcessCpuTime();
    }

    private String runMeasurement(String[] argv) throws Exception {
        Job job = new Job(argv[1], Integer.parseInt(argv[5]), Integer.parseInt(argv[6]));
        List<Table> tables = new ArrayList<>();
        while (tables.size() < Integer.parseInt(argv[3])) {
            tables.add(openTable(argv[0], argv[2], tables.size()));
        }
        long startCpuNanos = getCpuNanos();
        long startNanos = System.nanoTime();
        long endNanos = startNanos + (long) (Double.parseDouble(argv[4]) * 1e9);
        List<Callable<ThreadResult>> threads = new ArrayList<>();
        tables.forEach(table -> threads.add(() -> callUntil(endNanos, table, job)));
        List<ThreadResult> results = new ArrayList<>();
        for (Future<ThreadResult> result : pool.invokeAll(threads)) {
            results.add(result.get());
        }
        double seconds = (System.nanoTime() - startNanos) / 1e9;
        double cpu = (getCpuNanos() - startCpuNanos) / 1e9;
        long[] sorted = results.stream()
                .flatMapToLong(result -> Arrays.stream(result.latencies)).sorted().toArray();
        return String.format(Locale.ROOT,
                "{\"operations\":%d,\"seconds\":%f,\"cpu\":%f,\"median_us\":%d,\"p99_us\":%d}",
                results.stream().mapToLong(ThreadResult::operations).sum(), seconds, cpu,
                sorted[sorted.length / 2], sorted[sorted.length * 99 / 100]);
    }

    static void main(String[] arguments) {
        try {
            Peer peer = new Peer(URI.create(arguments[0]));
            for (String line; (line = IO.readln()) != null;) {
                IO.println(peer.runMeasurement(line.split(" ")));
            }
        } catch (Exception exception) {
            exception.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }
}
