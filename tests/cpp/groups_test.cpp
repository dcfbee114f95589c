#include <algorithm>
#include <numeric>

#include "support/backends.h"

namespace edgewise::test {
namespace {

std::vector<double> read(const Index* values, int64_t count, Device device) {
  return values_of(View(values, {count}, device));
}

TEST_P(EveryBackend, GroupsSortStably) {
  const int64_t many = on_cpu() ? 90'000 : 3000;
  for (const auto& [items, size] : {std::pair<int64_t, int64_t>{0, 0},
                                    {0, 5},
                                    {1, 1},
                                    {700, 9},
                                    {50, 4000},
                                    {many, 3},
                                    {many, 70'001}}) {
    for (const bool sorted : {false, true}) {
      std::vector<int64_t> index(items);
      for (int64_t& group : index) group = below(size);
      if (sorted) std::ranges::sort(index);
      std::vector<double> order(items);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {},
                               [&](double item) { return index[static_cast<int64_t>(item)]; });
      std::vector<double> offsets(size + 1);
      for (const int64_t group : index) ++offsets[group + 1];
      std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());

      const Groups groups(list(index, one_of({DType::i32, DType::i64})), size, context());

      ASSERT_EQ(groups.is_sorted(), std::ranges::is_sorted(index));
      EXPECT_TRUE(same(read(groups.offsets(context()), size + 1, groups.device()), offsets));
      EXPECT_TRUE(groups.is_sorted() ||
                  same(read(groups.order(context()), items, groups.device()), order));
      if (!sorted) continue;
      const Groups again =
          Groups::from_offsets(tensor(DType::i64, {size + 1}, offsets), {}, context());
      EXPECT_TRUE(
          same(read(again.index(context()), items, again.device()), {index.begin(), index.end()}));
    }
  }
}

TEST_P(EveryBackend, GroupsOfABatchedIndexAreNumberedInRowMajorOrder) {
  const Dims shapes[] = {{2, 5, 3}, {3, 4, 1}, {1, 9000, 2}, {2, 1700, 3}, {3, 11, 301}};
  for (int round = 0; round < 20; ++round) {
    const Dims& shape = shapes[round / 4];
    Tensor index = blank(one_of({DType::i32, DType::i64}), shape, static_cast<Order>(round % 4));
    std::vector<double> expected;
    for (int64_t i = 0; i < index.size(); ++i) {
      const int64_t group = below(4);
      const int64_t batch = i / shape[2] / shape[1];
      index.set(i, static_cast<double>(group));
      expected.push_back(static_cast<double>((((batch * 4) + group) * shape[2]) + (i % shape[2])));
    }

    const Groups groups(index, 4, context());

    EXPECT_EQ(groups.size(), shape[0] * 4 * shape[2]);
    EXPECT_TRUE(same(read(groups.index(context()), index.size(), groups.device()), expected));
  }
}

TEST_P(EveryBackend, GroupsNameBadInput) {
  const auto of = [](const Tensor& index, std::optional<int64_t> size) {
    return [=] { Groups(index, size, context()); };
  };
  EXPECT_THAT(of(list({0, -1, 0}), {}), throws<std::out_of_range>("Groups: index holds -1"));
  EXPECT_THAT(of(list({0, 2}), 2), throws<std::out_of_range>("holds 2, outside the range [0, 2)"));
  EXPECT_THAT(of(list({int64_t{1} << 32}), 2), throws<std::out_of_range>("holds 4294967296"));
  EXPECT_THAT(of(list({10'000'000'000}), {}), throws<std::out_of_range>("holds 10000000000"));
  EXPECT_THAT(of(list({1}), -1), throws<std::invalid_argument>("must not be negative"));
  EXPECT_THAT(of(list({1}), int64_t{1} << 40), throws<std::length_error>("the limit is"));
  EXPECT_THAT(of(list({1}, DType::f32), 2), throws<TypeError>("int32 or int64, but is float32"));

  const auto from = [](const std::vector<int64_t>& offsets, std::optional<int64_t> items) {
    return [=] { Groups::from_offsets(list(offsets), items, context()); };
  };
  EXPECT_THAT(from({}, {}), throws<std::invalid_argument>("not empty"));
  EXPECT_THAT(from({0, 2, 1}, {}), throws<std::invalid_argument>("must never decrease"));
  EXPECT_THAT(from({1, 3}, {}), throws<std::out_of_range>("starts at 1"));
  EXPECT_THAT(from({0, 4}, 2), throws<std::out_of_range>("ends at 4, but there are 2 items"));
}

TEST(Groups, NoticeADescentBetweenTwoScannedStretches) {
  for (const int64_t position : {8191, 8192, 8193}) {
    std::vector<int64_t> index(20'000, 1);
    std::fill(index.begin() + position, index.end(), 0);

    EXPECT_FALSE(Groups(index).is_sorted()) << position;
  }
}

TEST(Groups, OwnTheirIndexAndRecogniseItsContents) {
  std::vector<int64_t> index{2, 0, 1};
  const Groups groups(index);
  EXPECT_TRUE(groups.has_index(std::vector<std::int32_t>{2, 0, 1}));

  index[1] += int64_t{1} << 32;

  EXPECT_FALSE(groups.has_index(index));
  EXPECT_EQ(groups.index()[1], 0);
}

}  // namespace
}  // namespace edgewise::test
