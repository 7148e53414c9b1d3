/* lakesift for C++17. It is a thin, header-only layer over the C library, which does all the work.
 *
 *     struct sale { std::int64_t id; std::string product; std::optional<double> total; };
 *
 *     constexpr auto lakesift_mapping(lakesift::tag<sale>)
 *     {
 *         using lakesift::column;
 *         return lakesift::mapping("sale", column("id", &sale::id),
 *                                  column("product", &sale::product), column("total",
 * &sale::total));
 *     }
 *
 *     lakesift::table sales("sales/");
 *     for (const sale &row : sales.query().where(lakesift::member<&sale::id> > 9).rows<sale>())
 *         std::cout << row.product << '\n';
 *
 * Options are the C structs. Every handle has a `get()`, which lends the C one. */
#ifndef LAKESIFT_LAKESIFT_HPP
#define LAKESIFT_LAKESIFT_HPP

#include "lakesift/cxx/chrono.hpp"
#include "lakesift/cxx/macros.hpp"
#include "lakesift/cxx/query.hpp"
#include "lakesift/cxx/text.hpp"
#include "lakesift/cxx/writer.hpp"

#endif
