#include "tunecache/runs/trace.hpp"

#include <cstdlib>
#include <fstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <reprotune/digest.hpp>

namespace reprotune::tools {
namespace {

std::uint64_t hashIn(const nlohmann::ordered_json& output, const char* field) {
  return std::strtoull(output.at(field).get_ref<const std::string&>().c_str(), nullptr, 16);
}

/// False if there is no such file.
bool appendTrace(const std::filesystem::path& path, RankTrace& trace) {
  std::ifstream file(path);
  for (std::string text; std::getline(file, text);) {
    const auto line = nlohmann::ordered_json::parse(text, nullptr, false);
    if (!line.is_object()) break;
    const std::string event = line.value("event", "");
    if (event == "launch" || event == "result") trace.push_back(line.get<TracedStep>());
  }
  return file.is_open();
}

}  // namespace

JobTrace readTraces(const std::filesystem::path& directory) {
  JobTrace job;
  while (true) {
    RankTrace trace;
    int tuners = 0;
    while (appendTrace(directory / fmt::format("trace_{}_rank{}.jsonl", tuners, job.size()), trace)) ++tuners;
    if (tuners == 0) return job;
    job.push_back(std::move(trace));
  }
}

void to_json(nlohmann::ordered_json& line, const TracedStep& step) {
  line = {{"event", step.isResult ? "result" : "launch"},
          {"name", step.name},
          {"volume", step.volume},
          {"aux", step.aux},
          {"param", step.param}};
  for (const TracedOutput& output : step.outputs) {
    line["outputs"].push_back({{"count", output.count},
                               {"ordered", Digest{output.ordered}.hex()},
                               {"unordered", Digest{output.unordered}.hex()}});
  }
}

void from_json(const nlohmann::ordered_json& line, TracedStep& step) {
  step.isResult = line.at("event") == "result";
  step.name = line.at("name");
  step.volume = line.value("volume", "");
  step.aux = line.value("aux", "");
  step.param = line.value("param", "");
  step.microseconds = line.value("time_us", std::int64_t{0});
  for (const auto& output : line.value("outputs", nlohmann::ordered_json::array())) {
    step.outputs.push_back({output.at("count"), hashIn(output, "ordered"), hashIn(output, "unordered")});
  }
}

}  // namespace reprotune::tools
