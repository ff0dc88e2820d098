import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.LocalHBaseCluster;
import org.apache.hadoop.hbase.rest.RESTServer;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.SessionTracker;
import org.apache.zookeeper.server.ZooKeeperServer;

/**
 * One process of scripts/hbase. Arguments: its role (hbase, gateway or both), and a file to create
 * once HBase is up. Written for Java 8, and for HBase 1.7 as well as 2.x.
 */
public final class Launcher {
    private static final ScheduledExecutorService WATCHDOG = Executors.newScheduledThreadPool(1);

    private Launcher() {}

    public static void main(String[] args) {
        try {
            String role = args[0];
            DefaultMetricsSystem.setMiniClusterMode(true);
            if (!role.equals("gateway")) {
                startHBase(HBaseConfiguration.create());
            }
            Files.createFile(Paths.get(args[1]));
            if (!role.equals("hbase")) {
                RESTServer.main(new String[] {"start"});
            }
        } catch (Throwable exception) {
            exception.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    private static void startHBase(Configuration conf) throws Exception {
        startZooKeeper(conf);
        LocalHBaseCluster cluster = new LocalHBaseCluster(conf);
        haltOnTermination(cluster.getMasters().get(0));
        haltOnTermination(cluster.getRegionServers().get(0));
        cluster.startup();
        new ControlPort(new AdminCommands(cluster.getRegionServer(0)))
            .listen(conf.getInt("hbrest.control.port", 0));
    }

    /** A server that aborts only ends its thread, which would leave the process looking healthy. */
    private static void haltOnTermination(Thread server) {
        Runnable check = () -> {
            if (server.getState() == Thread.State.TERMINATED) {
                Runtime.getRuntime().halt(1);
            }
        };
        WATCHDOG.scheduleWithFixedDelay(check, 0, 500, TimeUnit.MILLISECONDS);
    }

    private static void startZooKeeper(Configuration conf) throws Exception {
        File data = new File(conf.get("hbase.tmp.dir"), "zookeeper");
        Files.createDirectories(data.toPath());
        ZooKeeperServer server = new ZooKeeperServer(data, data, 2000);
        server.setMaxSessionTimeout(conf.getInt("zookeeper.session.timeout", -1));
        int port = conf.getInt("hbase.zookeeper.property.clientPort", 0);
        InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
        ServerCnxnFactory.createFactory(address, 1000).startup(server);

        // After a kill, the new master would wait for the previous master's session to time out.
        for (long sessionId : new ArrayList<Long>(server.getZKDatabase().getSessions())) {
            server.expire(createSession(sessionId));
        }
    }

    private static SessionTracker.Session createSession(long id) {
        return new SessionTracker.Session() {
            @Override
            public long getSessionId() {
                return id;
            }

            @Override
            public int getTimeout() {
                return 0;
            }

            @Override
            public boolean isClosing() {
                return false;
            }
        };
    }
}
