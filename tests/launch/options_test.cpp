#include "launch/command/command_line.hpp"
#include "tests/launch/job_test.hpp"

namespace rondo::test {
namespace {

using comm::Transports;

launch::Options options_from(const std::vector<std::string>& words, std::string_view deck = "") {
  return launch::resolve_options({"test.inp", deck}, launch::CommandLine(words).flags);
}

std::string refusal_of(const std::vector<std::string>& words) {
  try {
    options_from(words);
    return "accepted";
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(Options, ReachTheSettingsOfComm) {
  const comm::Settings settings =
      options_from({}, "[comm]\nwait = Sleep\neager_limit = 64 KiB\nunmatched_limit = 2^20\nsingle_copy = off\n").comm;
  EXPECT_EQ(settings.wait, comm::WaitMode::sleep);
  EXPECT_EQ(settings.eager_limit_bytes, 65536);
  EXPECT_EQ(settings.unmatched_limit_bytes, 1 << 20);
  EXPECT_FALSE(settings.single_copy);
}

TEST(Options, DescribeTheNetwork) {
  const launch::Options options = options_from({"--transport", "tcp,shm", "--ports", "5000-5009", "--interfaces",
                                                "ib*,10.1.0.0/16", "--exclude-interfaces", "fd00::/8"});
  EXPECT_EQ(options.comm.transports, (Transports{.verbs = false, .fabric = false}));
  EXPECT_EQ(options.comm.ports.first, 5000);
  EXPECT_EQ(options.comm.ports.last, 5009);
  EXPECT_THAT(options.interfaces.include, ElementsAre("ib*", "10.1.0.0/16"));
  EXPECT_THAT(options.interfaces.exclude, ElementsAre("fd00::/8"));

  EXPECT_THAT(refusal_of({"--transport", "shm,tpc"}), HasSubstr("the nearest is tcp"));
  EXPECT_THAT(refusal_of({"--transport", "shm,ofi"}), HasSubstr("Rondo calls this transport fabric"));
  EXPECT_THAT(refusal_of({"--rdma-device", "mlx5_0:x"}), HasSubstr("mlx5_0:x: expected a port after the colon"));
  EXPECT_THAT(refusal_of({"-pnn", "2"}), HasSubstr("the nearest is -ppn"));
  EXPECT_THAT(refusal_of({"-ppn", "two"}), HasSubstr("unknown name two; write a number in digits"));
  EXPECT_THAT(refusal_of({"--interfaces", "10.1.0.0/40"}), HasSubstr("--interfaces = 10.1.0.0/40"));
  for (const char* ports : {"5009-5000", "0-9", "5000-", "65536", "a"}) {
    EXPECT_THAT(refusal_of({"--ports", ports}), StartsWith("command line: --ports"));
  }
}

TEST(Options, ChooseTheRdmaPath) {
  const comm::RdmaSettings rdma = options_from({"--rdma-device", "mlx5_0:1,mlx5_2", "--service-level", "15"},
                                               "[comm]\npartition_key = 0x80aB\ntraffic_class = 26 * 4\n")
                                      .comm.rdma;
  EXPECT_THAT(rdma.devices, ElementsAre("mlx5_0:1", "mlx5_2"));
  EXPECT_EQ(rdma.partition_key, 0x80ab);
  EXPECT_EQ(rdma.service_level, 15);
  EXPECT_EQ(rdma.traffic_class, 104);

  for (const char* key : {"8001", "0x", "0x8000", "0x18001", "0x80g1"})
    EXPECT_THAT(refusal_of({"--partition-key", key}), HasSubstr("expected a hexadecimal key"));
  EXPECT_THAT(refusal_of({"--service-level", "16"}), HasSubstr("from 0 to 15"));
  EXPECT_THAT(refusal_of({"--traffic-class", "256"}), HasSubstr("from 0 to 255"));
}

TEST(Options, SplitTheRemoteShellIntoWordsAndExpandNothing) {
  EXPECT_THAT(options_from({"--rsh", R"(ssh  -F 'my cfg' -o "A $HOME" a\ b)"}).rsh,
              ElementsAre("ssh", "-F", "my cfg", "-o", "A $HOME", "a b"));
  EXPECT_THAT(refusal_of({"--rsh", " "}), HasSubstr("the command is empty"));
}

TEST(Options, ExportValuesExactly) {
  EXPECT_THAT(options_from({"-x", R"(A= 'a, "b' =$c )", "--export", "B=", "-x", "PATH"}).exports,
              ElementsAre(R"(A= 'a, "b' =$c )", "B=", std::string("PATH=") + std::getenv("PATH")));
  EXPECT_THAT(refusal_of({"-x", "NEVER_SET"}), HasSubstr("-x = NEVER_SET: this variable is not set"));
  EXPECT_THAT(refusal_of({"-x", "A B=1"}), HasSubstr("the name of a variable"));
}

TEST(Options, ExportFromDeckAndCommandLineTogether) {
  EXPECT_THAT(options_from({"-x", "A=2"}, "launch.export = A=1, \"AB=x, y\"\n").exports, ElementsAre("AB=x, y", "A=2"));
}

TEST(MpirunOptions, NameRanksHostsAndMapping) {
  const launch::Options options =
      options_from({"--allow-run-as-root", "-np", "5", "-H", "a:2", "-hosts", "b", "--oversubscribe", "-bynode"});
  EXPECT_EQ(options.ranks, 5);
  EXPECT_THAT(options.hosts, ElementsAre(launch::Host{"a", 2}, launch::Host{"b", 1}));
  EXPECT_EQ(options.placement.map_by, topology::MapBy::node);
  EXPECT_EQ(options_from({"-byslot"}, "launch.map_by = node").placement.map_by, topology::MapBy::slot);
  EXPECT_EQ(options_from({"--np=3"}).ranks, 3);
  for (const char* flag : {"-f", "-hostfile", "-machinefile", "--machinefile"}) {
    EXPECT_THAT(refusal_of({flag, "absent"}), HasSubstr("cannot read the hostfile absent"));
  }
  EXPECT_THAT(refusal_of({"-np", "0"}), HasSubstr("command line: -np = 0"));
  EXPECT_THAT(refusal_of({"-mca", "btl"}), HasSubstr("-mca needs a name and a value"));
}

TEST(MpirunOptions, GiveRanksPerHostFolderAndVariables) {
  for (const char* flag : {"-ppn", "--ppn", "-perhost", "-npernode", "-N", "--ranks-per-host"})
    EXPECT_EQ(options_from({flag, "3"}).ranks_per_host, 3) << flag;
  EXPECT_EQ(options_from({"-pernode"}).ranks_per_host, 1);
  const launch::Options mapped = options_from({"--map-by", "ppr:3:node:PE=2"});
  EXPECT_EQ(mapped.ranks_per_host, 3);
  EXPECT_EQ(mapped.placement.cores_per_rank, 2);
  EXPECT_THAT(refusal_of({"-map-by", "ppr:3:socket"}), HasSubstr("Rondo knows ppr:N:node"));
  EXPECT_THAT(refusal_of({"-ppn", "0"}), HasSubstr("command line: -ppn = 0"));

  for (const char* flag : {"-wdir", "--wdir", "-wd", "-gwdir"}) EXPECT_EQ(options_from({flag, "/a b"}).folder, "/a b");
  EXPECT_THAT(options_from({"-genv", "A", "x=1, 2", "-env", "B=", "-env", "C", ""}).exports,
              ElementsAre("A=x=1, 2", "B=", "C="));
  EXPECT_THAT(refusal_of({"-genv", "A"}), HasSubstr("-genv needs a name and a value"));
}

TEST(MpirunOptions, AreLeftAloneInValuesAndAfterTheProgram) {
  const launch::CommandLine line(std::vector<std::string>{"-np", "2", "--tag-output", "program", "-np", "3", "-f"});
  EXPECT_THAT(line.operands, ElementsAre("program", "-np", "3", "-f"));
  EXPECT_THAT(options_from({"--rsh", "ssh -f"}).rsh, ElementsAre("ssh", "-f"));
}

TEST(MpirunOptions, ChooseTransportsByBtlAndMtl) {
  const auto chosen = [](const std::string& btl, const std::string& mtl) {
    std::vector<std::string> words;
    if (!btl.empty()) words.insert(words.end(), {"-mca", "btl", btl});
    if (!mtl.empty()) words.insert(words.end(), {"--mca", "mtl", mtl});
    return options_from(words, "comm.transport = shm").comm.transports;
  };
  EXPECT_EQ(chosen("self,sm,mx", ""), (Transports{.tcp = false, .fabric = false}));
  EXPECT_EQ(chosen("self,sm,mx", "^mx"), (Transports{.tcp = false, .fabric = false}));
  EXPECT_EQ(chosen("tcp,self", "^mx"), (Transports{.shm = false, .verbs = false, .fabric = false}));
  EXPECT_EQ(chosen("^openib,vader", ""), (Transports{.shm = false, .verbs = false, .fabric = false}));
  EXPECT_EQ(chosen("", "^mx"), (Transports{.verbs = false, .fabric = false}));
  EXPECT_EQ(chosen("self,vader", "ofi"), (Transports{.tcp = false, .verbs = false}));
  EXPECT_EQ(chosen("", "^psm2"), (Transports{.fabric = false}));
  EXPECT_EQ(chosen("", "mx"), Transports{});
  EXPECT_EQ(chosen("^mx", "mx"), Transports{});
  EXPECT_EQ(chosen("self", "mx"), (Transports{.shm = false, .tcp = false, .fabric = false}));
  EXPECT_THAT(refusal_of({"-mca", "btl", "self"}), HasSubstr("-mca btl = self: this leaves no transport"));
  EXPECT_THAT(refusal_of({"-mca", "btl", "tcp,^sm"}), HasSubstr("before the whole list"));
}

TEST(MpirunOptions, SetWaitingPreconnectAndLimits) {
  const launch::Options options =
      options_from({"-mca", "mpi_yield_when_idle", "1", "-mca", "mpi_preconnect_all", "true", "-mca",
                    "btl_openib_eager_limit", "12k", "-mca", "btl_tcp_if_exclude", "lo,docker0"});
  EXPECT_EQ(options.comm.wait, comm::WaitMode::yield);
  EXPECT_EQ(options.preconnect, launch::Preconnect::ring);
  EXPECT_EQ(options.comm.eager_limit_bytes, 12 << 10);
  EXPECT_THAT(options.interfaces.exclude, ElementsAre("lo", "docker0"));
  EXPECT_EQ(options_from({"--wait", "sleep", "-mca", "mpi_yield_when_idle", "0"}).comm.wait, comm::WaitMode::sleep);
}

TEST(MpirunOptions, GetOneLineEachWhereRondoDoesOtherwise) {
  const Outcome outcome =
      Shell().run("rondo run -np 1 -mca pml ob1 --mca btl self,sm,usnic -mca btl_openib_eager_limit 131072 echo ran");
  EXPECT_EQ(outcome.out, "ran\n");
  EXPECT_THAT(lines_of(outcome.err), ElementsAre(HasSubstr("-mca pml is ignored"), HasSubstr("usnic is ignored"),
                                                 HasSubstr("131072 is lowered to 64K")));
}

}  // namespace
}  // namespace rondo::test
