import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.regionserver.HRegion;
import org.apache.hadoop.hbase.regionserver.HRegionServer;
import org.apache.hadoop.hbase.regionserver.Store;
import org.apache.hadoop.hbase.security.access.AccessControlClient;
import org.apache.hadoop.hbase.security.access.Permission;
import org.apache.hadoop.hbase.util.Bytes;

/** Administrative operations that tests need and the gateway lacks. Each blocks until complete. */
final class AdminCommands {
    private static final long SPLIT_TIMEOUT_SECONDS = 60;

    private final HRegionServer server;
    private final Connection connection;
    private final Admin admin;

    AdminCommands(HRegionServer server) throws IOException {
        this.server = server;
        connection = ConnectionFactory.createConnection(server.getConfiguration());
        admin = connection.getAdmin();
    }

    /** Runs COMMAND TABLE [ARGUMENT...] and returns its output. */
    String runCommand(String[] argv) throws Throwable {
        TableName table = TableName.valueOf(getArgument(argv, 1, "TABLE"));
        String prefix = argv.length > 2 ? argv[2] : "";
        switch (argv[0]) {
        case "raw-scan":
            StringBuilder lines = new StringBuilder();
            scanRawCells(table, prefix, cell -> lines.append(formatCell(cell)));
            return lines.toString();
        case "raw-count":
            AtomicLong count = new AtomicLong();
            scanRawCells(table, prefix, cell -> count.incrementAndGet());
            return count + "\n";
        case "file-bytes":
            return getFileBytes(table) + "\n";
        default:
            modifyTable(table, argv);
            return "";
        }
    }

    private void modifyTable(TableName table, String[] argv) throws Throwable {
        switch (argv[0]) {
        case "disable":
            admin.disableTable(table);
            break;
        case "enable":
            admin.enableTable(table);
            break;
        case "flush":
            flushTable(table);
            break;
        case "major-compact":
            majorCompact(table);
            break;
        case "split":
            splitTable(table, Bytes.toBytesBinary(getArgument(argv, 2, "ROW")));
            break;
        case "grant":
            byte[] actions = Bytes.toBytes(getArgument(argv, 3, "ACTIONS"));
            AccessControlClient.grant(
                connection, table, argv[2], null, null, new Permission(actions).getActions());
            break;
        default:
            throw new IllegalArgumentException("unknown command " + argv[0]);
        }
    }

    private static String getArgument(String[] argv, int index, String name) {
        if (index >= argv.length) {
            throw new IllegalArgumentException(argv[0] + " requires " + name);
        }
        return argv[index];
    }

    private List<HRegion> getRegions(TableName table) throws IOException {
        List<HRegion> regions = new ArrayList<>();
        for (Object online : server.getOnlineRegionsLocalContext()) {
            HRegion region = (HRegion) online;
            if (region.getRegionInfo().getTable().equals(table)) {
                regions.add(region);
            }
        }
        if (regions.isEmpty()) {
            throw new IOException(table + " is unknown or disabled");
        }
        return regions;
    }

    // Admin's flush and majorCompact may only queue the work, so these call the regions.
    private void flushTable(TableName table) throws IOException {
        for (HRegion region : getRegions(table)) {
            region.waitForFlushesAndCompactions();
            region.flush(true);
            region.waitForFlushesAndCompactions();
        }
    }

    private void majorCompact(TableName table) throws IOException {
        flushTable(table);
        for (HRegion region : getRegions(table)) {
            region.compact(true);
        }
    }

    private long getFileBytes(TableName table) throws IOException {
        long total = 0;
        for (HRegion region : getRegions(table)) {
            for (Store store : region.getStores()) {
                total += store.getStorefilesSize();
            }
        }
        return total;
    }

    // A region cannot split while it references its parent's files; compaction removes them.
    private void splitTable(TableName table, byte[] row) throws Exception {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(SPLIT_TIMEOUT_SECONDS);
        IOException lastError = null;
        getRegions(table);
        while (System.nanoTime() - deadline < 0) {
            try {
                if (getRegions(table).stream().anyMatch(
                        region -> Bytes.equals(region.getRegionInfo().getStartKey(), row))) {
                    return;
                }
                majorCompact(table);
                admin.split(table, row);
            } catch (IOException exception) {
                lastError = exception;
            }
            Thread.sleep(200);
        }
        throw new IOException(table + " did not split; last error: " + lastError);
    }

    private void scanRawCells(TableName name, String prefix, Consumer<Cell> consumer)
        throws IOException {
        Scan scan = new Scan().setRaw(true).setMaxVersions().setBatch(1000);
        if (!prefix.isEmpty()) {
            scan.setRowPrefixFilter(Bytes.toBytesBinary(prefix));
        }
        try (Table table = connection.getTable(name); ResultScanner rows = table.getScanner(scan)) {
            for (Result row : rows) {
                row.listCells().forEach(consumer);
            }
        }
    }

    private static String formatCell(Cell cell) {
        return String.join("\t", Bytes.toStringBinary(CellUtil.cloneRow(cell)),
                   Bytes.toStringBinary(CellUtil.cloneFamily(cell)) + ":"
                       + Bytes.toStringBinary(CellUtil.cloneQualifier(cell)),
                   Long.toString(cell.getTimestamp()),
                   KeyValue.Type.codeToType(cell.getTypeByte()).name(),
                   Bytes.toStringBinary(CellUtil.cloneValue(cell)))
            + "\n";
    }
}
