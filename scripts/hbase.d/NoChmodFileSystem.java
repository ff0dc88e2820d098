import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/** Hadoop's local file system without the chmod process that it starts for every new file. */
public final class NoChmodFileSystem extends LocalFileSystem {
    public NoChmodFileSystem() {
        super(new RawLocalFileSystem() {
            @Override
            public void setPermission(Path path, FsPermission permission) {
                // The instance's directory is private to its user, so the umask is enough.
            }
        });
    }
}
